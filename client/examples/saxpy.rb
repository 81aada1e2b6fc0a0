# Computes a * x + y on the daemon's device, with nothing but a msgpack library.
require "msgpack"
require "socket"

class Clmux
  def initialize
    user = "#{ENV["XDG_RUNTIME_DIR"]}/clmux/socket"
    path = ENV.fetch("CLMUX_SOCKET") { File.socket?(user) ? user : "/run/clmux/socket" }
    @socket = UNIXSocket.new(path)
    @answers = MessagePack::Unpacker.new(@socket)
  end

  # Never answered, so it costs no round trip. If it fails, the next call reports that.
  def notify(method, **arguments)
    @socket.write([2, method, [arguments]].to_msgpack)
  end

  def call(method, **arguments)
    @socket.write([0, 1, method, [arguments]].to_msgpack)
    _type, _msgid, error, result = @answers.read
    raise error.join(": ") if error

    result
  end
end

SOURCE = <<~OPENCL
  kernel void saxpy(float a, global const float *x, global float *y) {
      size_t i = get_global_id(0);
      y[i] += a * x[i];
  }
OPENCL
PROGRAM, X, Y = 1, 2, 3 # ids are ours to choose

gpu = Clmux.new
gpu.notify("program.build", id: PROGRAM, source: SOURCE)
# Data is a list of numbers or, which is faster, little-endian bytes.
gpu.notify("buffer.create", id: X, dtype: "f32", shape: 4, data: [1, 2, 3, 4])
gpu.notify("buffer.create", id: Y, dtype: "f32", shape: 4, data: [10, 20, 30, 40].pack("e*"))
gpu.notify("dispatch", program: PROGRAM, kernel: "saxpy", global: 4,
                       args: [2.5, { buffer: X }, { buffer: Y }])
y = gpu.call("buffer.read", id: Y)["data"].unpack("e*")
puts y.map { |value| format("%g", value) }.join(" ")
