// Computes a * x + y on the daemon's device, with nothing but a msgpack library.
package main

import (
	"fmt"
	"log"
	"net"
	"os"

	"github.com/vmihailenco/msgpack/v5"
)

type named = map[string]any

const source = `kernel void saxpy(float a, global const float *x, global float *y) {
	size_t i = get_global_id(0);
	y[i] += a * x[i];
}`
const program, x, y = 1, 2, 3 // ids are ours to choose

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	path := os.Getenv("CLMUX_SOCKET")
	if path == "" {
		path = os.Getenv("XDG_RUNTIME_DIR") + "/clmux/socket"
		if _, err := os.Stat(path); err != nil {
			path = "/run/clmux/socket"
		}
	}
	socket, err := net.Dial("unix", path)
	check(err)
	encoder := msgpack.NewEncoder(socket)

	// Never answered, so it costs no round trip. If it fails, the next request reports that.
	notify := func(method string, args named) { check(encoder.Encode([]any{2, method, []any{args}})) }
	notify("program.build", named{"id": program, "source": source})
	notify("buffer.create", named{"id": x, "dtype": "f32", "shape": 4, "data": []int{1, 2, 3, 4}})
	notify("buffer.create", named{"id": y, "dtype": "f32", "shape": 4, "data": []int{10, 20, 30, 40}})
	notify("dispatch", named{"program": program, "kernel": "saxpy", "global": 4,
		"args": []any{2.5, named{"buffer": x}, named{"buffer": y}}})

	check(encoder.Encode([]any{0, 1, "buffer.read", []any{named{"id": y, "as": "list"}}}))
	var answer struct { // decoded from an array, field by field
		Type, Msgid int
		Error       []any
		Result      map[string]any
	}
	check(msgpack.NewDecoder(socket).Decode(&answer))
	if answer.Error != nil {
		log.Fatalln(answer.Error...)
	}
	fmt.Println(answer.Result["data"].([]any)...)
}
