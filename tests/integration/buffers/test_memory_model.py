"""Random commands from several clients on a small device, against a model in NumPy.

CLMUX_TEST_SEEDS sets how many seeds are tried.

A client sends without waiting for as long as the outcome is certain: it catches up only before
another client touches the same memory. So the queues of different clients and workers run at once.
"""
import collections
import concurrent.futures
import contextlib
import os
import random
import select
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from harness import eventually
from memory import CAP, KERNELS, concurrently, expect_emptied, map_answer
from programs import COMMON, ENDLESS_ROUNDS, buffer
from wire import DEADLINE, KIB, Client, Refusal, refused

STEPS = 250
SEEDS = int(os.environ.get("CLMUX_TEST_SEEDS", 2))
IDS_PER_CLIENT = 14
PROGRAM = 1
# A kernel's two buffers and a temporary for each just fit.
LARGEST = CAP // 4 // 4


class Memory:
    def __init__(self, count):
        self.elements = np.zeros(count, np.uint32)
        self.version, self.is_readonly, self.is_scratch = 0, False, False
        self.last_user = None


Window = collections.namedtuple("Window", "memory start count")
Name = collections.namedtuple("Name", "window persists")


def elements(window):
    return window.memory.elements[window.start:window.start + window.count]


class Player:
    """One connection, with the answers that it is owed."""

    def __init__(self, daemon, isolated, label):
        self.client = daemon.connect(isolated=isolated, name=label)
        self.client.notify("program.build", id=PROGRAM, source=KERNELS)
        self.windows, self.maps, self.scratch = {}, {}, {}
        self.owed = collections.deque()
        self.is_behind = True

    def ask(self, check, method, /, **arguments):
        """`check` is an error code, or a function of the answer."""
        self.owed.append((self.client.request(method, **arguments), check))
        # The daemon stops reading once too many answers lie unread.
        if len(self.owed) > 1 and method == "buffer.read":
            self.collect()

    def collect(self):
        while self.owed:
            msgid, check = self.owed.popleft()
            if isinstance(check, str):
                with refused(check):
                    self.client.result(msgid)
            else:
                check(self.client.result(msgid))

    def call(self, method, /, **arguments):
        self.collect()
        answer = self.client.call(method, **arguments)
        self.is_behind = False
        return answer

    def catch_up(self):
        """A pipelined command is in the daemon's order once a later request is answered."""
        if self.is_behind:
            self.call("sync")


class Game:
    """The clients of one worker."""

    def __init__(self, daemon, seed, isolated):
        self.daemon, self.isolated, self.label = daemon, isolated, f"game {seed} {isolated}"
        self.random = random.Random(f"{seed} {isolated}")
        self.generator = np.random.default_rng(self.random.getrandbits(32))
        self.players = [Player(daemon, isolated, self.label) for _ in range(1 if isolated else 3)]
        self.names = {}

    def play(self, is_over=None):
        """Until that event is set, or without one for STEPS moves."""
        moves = dict(create=5, write=3, fill=2, copy=3, dispatch=6, read=4, map=3, unmap=4, view=2,
                     scratch=1, prefetch=1, publish=2, open=3, unlink=0.5, free=3, trim=0.3,
                     crowd=2, disconnect=0 if self.isolated else 0.2)
        for _ in iter(is_over.is_set, True) if is_over else range(STEPS):
            self.player = self.random.choice(self.players)
            move = self.random.choices(list(moves), moves.values())[0]
            getattr(self, move if self.player.windows else "create")()
        for self.player in self.players:
            while self.player.maps:
                self.unmap()
        for self.player in self.players:
            for id in self.player.windows:
                self.read(id)
            self.player.call("sync")

    def pick(self, id=None):
        id = id or self.random.choice(list(self.player.windows))
        self.touch(self.player.windows[id].memory)
        return id, self.player.windows[id]

    def touch(self, memory):
        if memory.last_user is not self.player and memory.last_user in self.players:
            memory.last_user.catch_up()
        memory.last_user = self.player

    def part(self, count):
        """Often the whole, and often aligned."""
        if self.random.random() < 0.4:
            return 0, count
        start = self.random.randrange(count)
        start -= start % self.random.choice([1, 1024])
        return start, self.random.randint(1, count - start)

    def new_count(self):
        return self.random.randint(1, self.random.choice([100, 16 * KIB, LARGEST, LARGEST]))

    def noise(self, count):
        return self.generator.integers(0, 1 << 32, count, np.uint32)

    def obstacle(self, memory, writes):
        if writes and memory.is_readonly:
            return "permission_denied"
        for player in self.players:
            for id, (access, _) in player.maps.items():
                if player.windows[id].memory is memory and (writes or access != "read"):
                    return "busy"
        return None

    def send(self, method, /, reads=None, writes=None, codes=None, **arguments):
        """Returns whether the command will take effect."""
        obstacles = {self.obstacle(window.memory, window is writes and written)
                     for window, written in ((reads, False), (writes, True)) if window}
        codes = codes or " ".join(obstacles - {None})
        self.player.is_behind = True
        if codes:
            self.player.ask(codes, method, **arguments)
            return False
        self.player.client.notify(method, **arguments)
        if writes:
            writes.memory.version += 1
        return True

    def add(self, window, method, /, **arguments):
        self.touch(window.memory)
        id = min(set(range(2, IDS_PER_CLIENT + 3)) - set(self.player.windows))
        self.send(method, id=id, **arguments)
        self.player.windows[id] = window
        if len(self.player.windows) > IDS_PER_CLIENT:
            self.free()

    def create(self):
        memory = Memory(self.new_count())
        arguments = self.random.choice([{}, dict(fill=77), dict(data=None)])
        if arguments:
            memory.elements[:] = arguments.get("fill") or self.noise(memory.elements.size)
            memory.is_readonly = self.random.random() < 0.1
        if "data" in arguments:
            arguments["data"] = memory.elements.tobytes()
        self.add(Window(memory, 0, memory.elements.size), "buffer.create", dtype="u32",
                 shape=memory.elements.size, mappable=self.random.random() < 0.2,
                 immutable=memory.is_readonly, **arguments)

    def view(self):
        id, window = self.pick()
        start, count = self.part(window.count)
        self.add(Window(window.memory, window.start + start, count), "buffer.view", src=id,
                 offset=start, count=count)

    def scratch(self):
        name, count = self.random.choice("ab"), self.new_count()
        memory = self.player.scratch.get(name)
        if not memory or memory.elements.size < count:
            memory = self.player.scratch[name] = Memory(count)
            memory.is_scratch = True
        self.add(Window(memory, 0, count), "buffer.scratch", name=name, dtype="u32", shape=count)

    def write(self):
        id, window = self.pick()
        start, count = self.part(window.count)
        data = self.noise(count)
        if self.send("buffer.write", writes=window, id=id, offset=start, data=data.tobytes()):
            elements(window)[start:start + count] = data

    def fill(self):
        id, window = self.pick()
        (start, count), value = self.part(window.count), self.random.getrandbits(32)
        if self.send("buffer.fill", writes=window, id=id, offset=start, count=count, value=value):
            elements(window)[start:start + count] = value

    def copy(self):
        (src, source), (dst, target) = self.pick(), self.pick()
        start, count = self.part(min(source.count, target.count))
        if self.send("buffer.copy", reads=source, writes=target, src=src, dst=dst, dst_offset=start,
                     count=count):
            elements(target)[start:start + count] = elements(source)[:count].copy()

    def dispatch(self):
        (src, source), (dst, target) = self.pick(), self.pick()
        if source.memory is target.memory:
            src, source = dst, target
        count = min(source.count, target.count)
        if self.send("dispatch", reads=source, writes=target, program=PROGRAM, kernel="blend_all",
                     global_=1, args=[buffer(dst), buffer(src), count]):
            elements(target)[:count] = elements(target)[:count] * 3 + elements(source)[:count]

    def prefetch(self):
        id, window = self.pick()
        self.send("buffer.prefetch", reads=window, id=id, to=self.random.choice(["host", "device"]))

    def crowd(self):
        """A passing buffer that pushes others off the device."""
        self.send("buffer.create", id=999, dtype="u8", shape=self.random.randint(CAP // 2, CAP))
        self.send("free", id=999)

    def trim(self):
        self.send("pool.trim")

    def read(self, id=None):
        id, window = self.pick(id)
        expected, version = elements(window).tobytes(), window.memory.version

        def check(answer):
            is_right = answer["data"] == expected
            assert is_right and answer.get("version", version) == version

        self.player.is_behind = True
        self.player.ask(self.obstacle(window.memory, False) or check, "buffer.read", id=id)

    def map(self):
        id, window = self.pick()
        access = self.random.choice(["read", "write", "readwrite"])
        codes = "busy" if id in self.player.maps else self.obstacle(window.memory, access != "read")
        if codes:
            self.send("buffer.map", codes=codes, id=id, access=access)
            return
        answer = self.player.call("buffer.map", id=id, access=access)
        lent = map_answer(self.player.client, answer, access)
        assert answer["version"] == window.memory.version
        self.player.maps[id] = access, lent
        if access != "read":
            start, count = (0, window.count) if access == "write" else self.part(window.count)
            lent[start:start + count] = elements(window)[start:start + count] = self.noise(count)
        assert (lent == elements(window)).all()

    def unmap(self):
        if self.player.maps:
            id, window = self.pick(self.random.choice(list(self.player.maps)))
            access, lent = self.player.maps.pop(id)
            assert (lent == elements(window)).all()
            window.memory.version += access != "read"
            self.send("buffer.unmap", id=id)

    def settle_names(self):
        for player in self.players:
            player.catch_up()
        held = {window.memory for player in self.players for window in player.windows.values()}
        held.update(name.window.memory for name in self.names.values() if name.persists)
        self.names = {text: name for text, name in self.names.items() if name.window.memory in held}
        assert {entry["name"] for entry in self.player.call("buffer.list")} == set(self.names)

    def publish(self):
        self.settle_names()
        (id, window), text = self.pick(), self.random.choice("abcdef")
        readonly, persists = self.random.random() < 0.15, self.random.random() < 0.3
        taken = "already_exists" if text in self.names else ""
        codes = (f"invalid_argument {taken}" if window.memory.is_scratch else taken if taken else
                 self.obstacle(window.memory, False) if readonly else None)
        if self.send("buffer.publish", codes=codes, id=id, name=text, readonly=readonly,
                     persist=persists):
            self.names[text] = Name(window, persists)
            window.memory.is_readonly |= readonly

    def open(self):
        self.settle_names()
        if self.names:
            text = self.random.choice(list(self.names))
            self.add(self.names[text].window, "buffer.open", name=text)

    def unlink(self):
        self.settle_names()
        text = self.random.choice("abcdef")
        self.send("buffer.unlink", codes=None if self.names.pop(text, None) else "not_found",
                  name=text)

    def free(self):
        id, _ = self.pick()
        del self.player.windows[id]
        self.player.maps.pop(id, None)
        self.send("free", id=id)

    def disconnect(self):
        """With work in flight, but only such as no other client could see."""
        for player in self.players:
            player.catch_up()
        self.player.client.notify("buffer.create", dtype="u32", shape=LARGEST, fill=1)
        self.player.client.close()
        self.players.remove(self.player)
        eventually(lambda: sum(entry["name"] == self.label
                               for entry in self.daemon.status()["clients"]), len(self.players))
        self.players.append(Player(self.daemon, self.isolated, self.label))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_contents_match_a_model_and_all_counters_end_at_zero(capped, seed):
    """Odd seeds add two isolated workers. The fixture checks the counters."""
    spills = capped.status()["pool"]["spills"]
    games = [Game(capped, seed, False)]
    games += [Game(capped, (seed, number), True) for number in range(2 * (seed % 2))]
    concurrently(Game.play, games)
    pool = capped.status()["pool"]
    assert pool["spills"] > spills and pool["device_bytes"] <= CAP


def children(pid):
    with contextlib.suppress(OSError):
        return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    return []


def is_told(failure):
    """Whether a game has ended in one of the ways that tell a client of a loss."""
    # The error may have come where the game asserted another refusal, or another message.
    return (isinstance(failure, (EOFError, ConnectionError)) or
            "device_error" in f"{failure} {failure.__context__}")


def upgrade_and_kill(daemon, victim, delay):
    """Asks for an upgrade. `delay` after its start, kills one of the processes in it."""
    supervisor = daemon.status()["daemon"]["pid"]
    old = set(children(supervisor))
    with Client(daemon.socket) as asker:
        msgid = asker.request("upgrade")
        select.select([asker.socket], [], [], delay)
        new = set(children(supervisor)) - old
        pids = {"nobody": [], "old supervisor": [supervisor], "old worker": old,
                "new supervisor": new,
                "new worker": [child for pid in new for child in children(pid)]}[victim]
        for pid in sorted(pids)[:1]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        asker.result(msgid)


def play_through_upgrade(daemon, seed, victim, delay):
    """A kill may end a game, but only by closing its connections or with device_error.

    Returns the seconds that the upgrade took, and what it raised, if anything.
    """
    games, mishap = [Game(daemon, seed, False), Game(daemon, seed, True)], None
    with concurrent.futures.ThreadPoolExecutor(len(games)) as threads:
        is_over = threading.Event()
        plays = [threads.submit(game.play, is_over) for game in games]
        time.sleep(random.Random(str(seed)).uniform(0, 0.2))
        started = time.monotonic()
        try:
            upgrade_and_kill(daemon, victim, delay)
        except (Refusal, EOFError, ConnectionError) as error:
            mishap = error
        finally:
            is_over.set()
        seconds = time.monotonic() - started
    for failure in filter(None, (play.exception() for play in plays)):
        if victim == "nobody" or not is_told(failure):
            raise failure
    return seconds, mishap


def processes_of(daemon):
    """Supervisors and workers alike, whoever their parents are by now."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if bytes(daemon.state_dir) in path.read_bytes():
                found.append(int(path.parent.name))
    return found


@pytest.mark.parametrize("seed", range(max(SEEDS // 2, 1)))
def test_hand_overs_at_random_moments_lose_nothing_in_silence(start_memory_daemon, seed):
    daemon = start_memory_daemon("--device-memory", CAP)
    chance = random.Random(seed)
    # Kills are spread over the time that an upgrade takes.
    seconds = DEADLINE
    for number, victim in enumerate(["nobody", "new worker", "old worker", "nobody"]):
        delay = seconds * chance.uniform(0.5, 1)
        taken, mishap = play_through_upgrade(daemon, (seed, number), victim, delay)
        assert not mishap or (victim != "nobody" and "goes on serving" in str(mishap))
        seconds = taken if victim == "nobody" else seconds
        expect_emptied(daemon)

    # The daemon goes on if the new supervisor dies before it has taken over, or the old one after.
    assert daemon.worker_pid() in processes_of(daemon)
    for victim in "new supervisor", "old supervisor":
        play_through_upgrade(daemon, (seed, victim), victim, seconds * chance.uniform(0.5, 1))
        try:
            expect_emptied(daemon)
        except (EOFError, ConnectionError, FileNotFoundError):
            break
    daemon.kill()
    eventually(lambda: processes_of(daemon), [])


@pytest.mark.cpu_only
@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_rescue_at_a_random_moment_loses_nothing_in_silence(start_daemon, shared_daemon, seed):
    """The game's commands pile up behind an endless kernel, so the heir has to repeat them."""
    daemon = start_daemon("--device-memory", CAP, "--kernel-timeout", 0.5,
                          "--offender-isolation", 0, cache_dir=shared_daemon.cache_dir)
    culprit = daemon.connect()
    program, target = culprit.build(COMMON), culprit.create("u32", 1)
    game, is_over = Game(daemon, ("rescue", seed), False), threading.Event()
    game.players[0].catch_up()
    with concurrent.futures.ThreadPoolExecutor(1) as threads:
        play = threads.submit(game.play, is_over)
        time.sleep(random.Random(seed).uniform(0.1, 0.4))
        try:
            with refused("device_error", "--kernel-timeout", '"slow"'):
                culprit.run(program, "slow", [buffer(target), 1, ENDLESS_ROUNDS, 0],
                            4 * os.cpu_count(), local=1)
        finally:
            is_over.set()
    if play.exception() and not is_told(play.exception()):
        raise play.exception()
    expect_emptied(daemon)
