"""A throw-away Slurm: a login node and three compute nodes, each in namespaces of its own.

Each has its own network, host name and processes, and all share this machine's files. They are
joined by a bridge inside the login node, so nothing is added to this machine's own network. It
needs root, and Debian's slurmctld, slurmd, slurm-client, munge, iproute2 and nftables.
"""

import os
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import psutil
from command_runner import wait_until

NODES = ("node1", "node2", "node3")
ADDRESSES = {host: f"10.77.0.{number}" for number, host in enumerate(("login", *NODES), 1)}
PROGRAMS = ("slurmctld", "slurmd", "munged", "ip", "nft", "unshare", "nsenter")
CONF = """ClusterName=three
SlurmctldHost=login
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
Prolog={folder}/prolog
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
ReturnToService=2
KillWait=10
SlurmdTimeout={node_timeout}
NodeName=node[1-3] CPUs=1 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES MaxTime=60 PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
"""


class SlurmCluster:
    """Each node has one core, so each job has a node to itself."""

    def __init__(self, folder, node_timeout):
        self.folder, self.machines = folder, {}
        self.environment = os.environ | {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{os.environ['PATH']}:/usr/sbin",
        }
        (folder / "state").mkdir()
        (folder / "slurm.conf").write_text(CONF.format(folder=folder, node_timeout=node_timeout))
        hosts = "".join(f"{address} {host}\n" for host, address in ADDRESSES.items())
        (folder / "hosts").write_text(f"127.0.0.1 localhost\n{hosts}")
        (folder / "prolog").write_text(f"#!/bin/sh\n[ ! -e {folder}/faulty-$SLURMD_NODENAME ]\n")
        (folder / "prolog").chmod(0o755)
        (folder / "munge.key").touch(mode=0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))

    def start(self):
        self._boot("login")
        self.shell("ip link add eth0 type bridge")
        self._bring_up("login")
        self.shell(
            f"cd {self.folder}; munged --force --key-file=$PWD/munge.key --socket=$PWD/munge.sock "
            "--pid-file=$PWD/munged.pid --log-file=$PWD/munged.log --seed-file=$PWD/munge.seed"
        )
        self.start_controller()
        for node in NODES:
            self._boot(node)
            self.shell(f"ip link add eth0 type veth peer name {node}", node)
            # The only way to name the login node's network from outside it is by a process.
            inside = ["nsenter", "--net", "--target", str(self.machines[node][1])]
            move = ["ip", "link", "set", node, "netns", str(self.machines["login"][1])]
            subprocess.run([*inside, *move], check=True, env=self.environment)
            self.shell(f"ip link set {node} master eth0 up")
            self._bring_up(node)
            self.shell("slurmd -c >/dev/null 2>&1", node)
        wait_until(lambda: self.shell("sinfo -h -p main -o '%t %D'").split() == ["idle", "3"])

    def stop(self):
        for host in list(self.machines):
            self.switch_off(host)

    def on(self, host="login"):
        """The words that run a command there."""
        target = str(self.machines[host][1])
        return ["nsenter", "--net", "--uts", "--mount", "--pid", "--target", target]

    def shell(self, line, host="login"):
        command = [*self.on(host), "bash", "-c", line]
        return subprocess.check_output(command, env=self.environment, text=True, timeout=120)

    def jobs(self, name=None):
        """Id, state, nodes and reason."""
        lines = self.shell(f"squeue -h -o '%i|%T|%N|%r' {f'-n {name}' if name else ''}")
        return [tuple(line.split("|")) for line in lines.splitlines()]

    def switch_off(self, host):
        """Every process there ends with its first, and no peer is told."""
        if host != "login" and "login" in self.machines:
            self.cut_off(host)
        machine, _ = self.machines.pop(host)
        machine.communicate()

    def cut_off(self, node):
        self.shell(f"ip link set {node} nomaster")

    def reconnect(self, node):
        self.shell(f"ip link set {node} master eth0")

    def block_traffic_between_nodes(self):
        peers = ", ".join(ADDRESSES[node] for node in NODES)
        rule = f"iifname eth0 ip saddr {{ {peers} }} drop;"
        chain = f"chain input {{ type filter hook input priority 0; {rule} }};"
        for node in NODES:
            self.shell(f"nft 'table ip firewall {{ {chain} }}'", node)

    def start_controller(self):
        self.shell("slurmctld >/dev/null 2>&1")

    def stop_controller(self):
        process = (self.folder / "slurmctld.pid").read_text().strip()
        self.shell(f"kill {process}; while kill -0 {process} 2>/dev/null; do sleep 0.1; done")

    def make_faulty(self, node):
        """Jobs fail to launch there."""
        (self.folder / f"faulty-{node}").touch()

    @contextmanager
    def watching(self, name):
        """Gives a list, to which the number of jobs of that name is added three times a second."""
        counts, ended = [], threading.Event()
        ask = [*self.on(), "squeue", "-h", "-n", name]

        def watch():
            while not ended.wait(0.3):
                found = subprocess.run(ask, env=self.environment, capture_output=True)
                counts.append(len(found.stdout.splitlines()))

        (watcher := threading.Thread(target=watch)).start()
        try:
            yield counts
        finally:
            ended.set()
            watcher.join()

    def _boot(self, host):
        """The machine's first process ends when its input does, even if the tests are killed."""
        setup = f"hostname {host} && mount --bind {self.folder}/hosts /etc/hosts && echo up && read"
        spaces = ["--net", "--uts", "--mount", "--pid", "--fork", "--mount-proc"]
        machine = subprocess.Popen(
            ["unshare", *spaces, "bash", "-c", setup], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert machine.stdout.readline() == b"up\n"
        [first] = psutil.Process(machine.pid).children()
        self.machines[host] = machine, first.pid

    def _bring_up(self, host):
        address = f"ip address add {ADDRESSES[host]}/24 dev eth0"
        self.shell(f"ip link set lo up && {address} && ip link set eth0 up", host)


@contextmanager
def slurm_cluster(folder, node_timeout=300):
    cluster = SlurmCluster(Path(folder), node_timeout)
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()
