"""Hosts made of network namespaces on this machine, each with a name of its own and a cable to every other."""

import itertools
import os
import subprocess

# Open MPI starts its daemons through this, as it would through ssh.
AGENT = """#!/bin/sh
host=$1
shift
exec ip netns exec {prefix}-$host unshare --uts sh -c "hostname $host; $*"
"""


def _call(line):
    subprocess.run(line.split(), check=True, capture_output=True)


class Hosts:
    """They are node0, node1 and so on. Entering raises OSError or CalledProcessError where they cannot be made."""

    def __init__(self, count, folder):
        self.count = count
        self._prefix = f"kdslash{os.getpid()}"
        self._agent = folder / "agent"
        self._made = []

    def __enter__(self):
        try:
            self._make()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for space in self._made:
            left = subprocess.run(["ip", "netns", "pids", space], capture_output=True, text=True).stdout.split()
            subprocess.run(["sh", "-c", 'kill -KILL "$@"', "kill", *left], capture_output=True)
            _call(f"ip netns delete {space}")

    def _space(self, host):
        return f"{self._prefix}-node{host}"

    def _make(self):
        self._agent.write_text(AGENT.format(prefix=self._prefix))
        self._agent.chmod(0o755)
        for host in range(self.count):
            space = self._space(host)
            _call(f"ip netns add {space}")
            self._made.append(space)
            # The host's one address is on a card that leads nowhere. Routes send its traffic over the cables.
            _call(f"ip -n {space} link add card type veth peer name stub")
            _call(f"ip -n {space} address add 10.77.0.{host + 1}/24 dev card")
            for device in ("lo", "card", "stub"):
                _call(f"ip -n {space} link set {device} up")
        for a, b in itertools.combinations(range(self.count), 2):
            _call(f"ip -n {self._space(a)} link add to{b} type veth peer name to{a} netns {self._space(b)}")
        for a, b in itertools.permutations(range(self.count), 2):
            _call(f"ip -n {self._space(a)} link set to{b} mtu 30000 up")  # each packet costs processor time
            _call(f"ip -n {self._space(a)} route add 10.77.0.{b + 1} dev to{b} src 10.77.0.{a + 1}")

    def _shape(self, a, b, bucket):
        for here, there in ((a, b), (b, a)):
            _call(f"tc -n {self._space(here)} qdisc replace dev to{there} root tbf {bucket}")

    def limit(self, a, b, megabits):
        """Sets the rate of a cable, each way."""
        self._shape(a, b, f"rate {megabits}mbit burst 32kb latency 200ms")

    def cut(self, a, b):
        """The cable then loses every packet, and tells nobody."""
        self._shape(a, b, "rate 8bit burst 1 limit 1")

    def launcher(self, ranks_a_host):
        """The words that start a program's ranks from node0, with MPI over TCP between hosts."""
        settings = {
            "plm_rsh_agent": self._agent,
            "plm_rsh_no_tree_spawn": 1,
            "pml": "ob1",
            "btl": "self,vader,tcp",
            "btl_tcp_if_include": "card",
            "oob_tcp_if_include": "card",
        }
        places = ",".join(f"node{host}:{ranks_a_host}" for host in range(self.count))
        enter = [
            "ip",
            "netns",
            "exec",
            self._space(0),
            "unshare",
            "--uts",
            "sh",
            "-c",
            'hostname node0; exec "$@"',
            "sh",
        ]
        options = [word for name, value in settings.items() for word in ("--mca", name, str(value))]
        return [*enter, os.environ["KDSLASH_MPIEXEC"], *options, "--host", places, "-n", str(self.count * ranks_a_host)]
