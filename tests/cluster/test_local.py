import asyncio
import subprocess
import sys
import urllib.error
import urllib.request

import psutil
import pytest
from command_runner import command, started, table_bytes
from distributed import Client, LocalCluster, Security, comm
from toy_kind.campaign import analyse
from toy_kind.settings import Settings

import fanfold
from fanfold.pipeline.computing.task import work
from fanfold.pipeline.memory_run import MemoryRun
from fanfold.pipeline.storage.record import package_versions


@pytest.fixture(scope="module")
def client():
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, security=True, **addresses) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


async def connect(address, security):
    """What a client does first. A `Client` would wait for ever on an HTTP port."""
    arguments = (security or Security()).get_connection_args("client")
    await asyncio.wait_for(comm.connect(address, timeout=0.5, **arguments), 2)


def test_a_script_needs_no_main_guard(toy):
    script = toy.folder / "analysis.py"
    call = f"fanfold.run({str(toy.config())!r}, workers=3, quiet=True)"
    script.write_text(f"import fanfold\nprint('top')\nprint({call}.status['state'])\n")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=200)
    assert (done.stdout, done.stderr) == ("top\nfinished\n", "")
    assert table_bytes(toy.out) == toy.undisturbed_tables()


@pytest.mark.slow
def test_a_local_cluster_is_on_loopback_serves_no_page_and_turns_strangers_away(toy):
    toy.script({3: "wait"})
    with started("run", toy.config(), "--workers", 1) as driver:
        toy.wait_for_job(3)
        parent = psutil.Process(driver.pid)
        sockets = [s for p in [parent, *parent.children(True)] for s in p.net_connections()]
        listening = [s.laddr for s in sockets if s.status == psutil.CONN_LISTEN]
        assert {address.ip for address in listening} == {"127.0.0.1"}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for _, port in listening:
            with pytest.raises((urllib.error.URLError, OSError)):
                direct.open(f"http://127.0.0.1:{port}/health", timeout=5)
            for address, security in (("tcp", None), ("tls", Security.temporary())):
                with pytest.raises(OSError):
                    asyncio.run(connect(f"{address}://127.0.0.1:{port}", security))
        toy.clear_script()
        assert driver.wait(60) == 0


def test_the_users_own_client_is_used_and_left_open(toy, client):
    fanfold.run(toy.config(), client=client, quiet=True)
    assert table_bytes(toy.out) == toy.undisturbed_tables()
    here, there = (analyse(None, Settings(), MemoryRun(1, c)) for c in (None, client))
    assert here.tables["draws"].equals(there.tables["draws"])


def test_an_existing_scheduler_is_reached_by_address(toy, client):
    pems = client.security.get_tls_config_for_role("client")
    (toy.folder / "cert.pem").write_text(pems["cert"])
    (toy.folder / "key.pem").write_text(pems["key"])
    profile = toy.folder / "existing.toml"
    profile.write_text(
        f'backend = "existing"\naddress = "{client.scheduler.address}"\n'
        'tls_ca_file = "cert.pem"\ntls_cert = "cert.pem"\ntls_key = "key.pem"\n'
    )
    command("run", toy.config(), "--cluster", profile)
    assert table_bytes(toy.out) == toy.undisturbed_tables()


@pytest.mark.slow
def test_the_dashboards_address_given_for_the_schedulers_does_not_hang(toy, client):
    port = client.scheduler_info()["services"]["dashboard"]
    profile = {"backend": "existing", "address": f"tcp://127.0.0.1:{port}"}
    with pytest.raises(fanfold.CampaignError, match="No Dask scheduler accepts a connection"):
        fanfold.run(toy.config(), cluster=profile)


def test_a_worker_that_cannot_see_the_folder_says_so(client, tmp_path):
    client.run(exec, "import fanfold.durable; fanfold.durable.VISIBLE_WITHIN = 1", {})
    unseen = tmp_path / "elsewhere" / "scratch" / "order"
    with pytest.raises(fanfold.CampaignError, match=r"cannot see the campaign folder .*elsewhere"):
        client.submit(work, str(unseen), 0, package_versions(), False).result()


def test_local_workers_collect_their_own_garbage_and_not_the_libraries(tmp_path):
    script = tmp_path / "workers.py"
    script.write_text(
        "import gc\n"
        "from fanfold.cluster.local import local_pool, warm_up\n"
        "warm_up([])\n"
        "with local_pool(1, 60) as pool:\n"
        "    state = pool.client.submit(lambda: (gc.isenabled(), gc.get_freeze_count() > 0))\n"
        "    print(state.result())\n"
    )
    assert subprocess.check_output([sys.executable, script], text=True) == "(True, True)\n"
