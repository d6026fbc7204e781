#!/bin/sh
# Cluster API's provider for RKE2 runs /opt/install.sh when it is air-gapped. RKE2's own installer would check and
# copy the archives on each node; the image's build has done that.
set -eu
/usr/local/bin/rke2 --version
