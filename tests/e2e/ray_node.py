"""One node of a Ray cluster on loopback, with one processor: `ray_node.py FOLDER [HEAD]`.

It prints the cluster's address and its own id, and ends when its stdin does. Its token is that of its environment.
"""

import os
import sys

from camber.fleet._private_ray import NO_TPU, make_environment_private, without_services

token = os.environ["RAY_AUTH_TOKEN"]
make_environment_private()
os.environ["RAY_AUTH_TOKEN"] = token

from ray._private.node import Node  # noqa: E402
from ray._private.parameter import RayParams  # noqa: E402

head = sys.argv[2] if len(sys.argv) > 2 else None
parameters = RayParams(
    gcs_address=head,
    node_ip_address="127.0.0.1",
    temp_dir=sys.argv[1],
    num_cpus=1,
    num_gpus=int(os.environ.get("NODE_GPUS", "0")),
    resources=dict(NO_TPU),
    object_store_memory=200 << 20,
    include_dashboard=False,
)
with without_services():
    node = Node(parameters, head=head is None)
print(node.gcs_address, node.node_id[:8], flush=True)
sys.stdin.read()
