"""Private PgBouncer and RabbitMQ servers on loopback, for `pytest --alternate-services`."""

import os
import shutil

from psycopg.conninfo import conninfo_to_dict

from app.cli.local.ports import find_free_port, is_listening
from app.cli.local.processes import SupervisedProcess
from app.cli.local.programs import install_packages
from app.cli.local.servers import Server


def create_pgbouncer_server(directory, database_url):
    """Configure PgBouncer in transaction mode in front of `database_url`, without starting it.

    Connections are assigned round-robin, so no session state survives a transaction.
    """
    upstream, port = conninfo_to_dict(database_url), find_free_port()
    config_path = directory / "pgbouncer.ini"
    config_path.write_text(
        "[databases]\n"
        f"earmark = host=127.0.0.1 port={upstream['port']} "
        f"user={upstream['user']} password={upstream['password']}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 4\n"
    )
    executable = shutil.which("pgbouncer", path=f"{os.defpath}:/usr/sbin:{os.environ['PATH']}")
    assert executable, "--alternate-services requires pgbouncer, which is not installed."
    command = [executable, *(["--user=nobody"] if os.geteuid() == 0 else []), str(config_path)]
    return Server(
        SupervisedProcess("pgbouncer", command, directory / "pgbouncer.log"),
        f"postgresql://earmark@127.0.0.1:{port}/earmark",
        lambda: is_listening("127.0.0.1", port),
    )


def create_rabbitmq_server(directory):
    """Configure RabbitMQ in `directory`, without starting it.

    Each start deletes its data, so a restart simulates the loss of every message.
    """
    bin_directory = install_packages("RabbitMQ", "rabbitmq", ["rabbitmq-server"])
    port = find_free_port()
    config_path = directory / "rabbitmq.conf"
    config_path.write_text(
        f"listeners.tcp.1 = 127.0.0.1:{port}\ndistribution.listener.interface = 127.0.0.1\n"
    )
    env = {
        "PATH": f"{bin_directory}:{os.defpath}",
        "HOME": str(directory),
        "ERL_EPMD_ADDRESS": "127.0.0.1",
        "ERL_EPMD_PORT": str(find_free_port()),
        "RABBITMQ_NODENAME": "earmark@localhost",
        "RABBITMQ_DIST_PORT": str(find_free_port()),
        "RABBITMQ_CONFIG_FILE": str(config_path),
        "RABBITMQ_ENABLED_PLUGINS_FILE": str(directory / "plugins"),
        "RABBITMQ_MNESIA_BASE": str(directory / "rabbitmq"),
        "RABBITMQ_LOGS": "-",
    }
    # Start epmd in the same process group. RabbitMQ would start a daemon that outlives the tests.
    script = 'rm -rf "$RABBITMQ_MNESIA_BASE"; epmd & exec rabbitmq-server'
    return Server(
        SupervisedProcess(
            "rabbitmq", ["sh", "-c", script], directory / "rabbitmq.log", {"env": env}
        ),
        f"amqp://guest:guest@127.0.0.1:{port}//",
        lambda: is_listening("127.0.0.1", port),
    )
