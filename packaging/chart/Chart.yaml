apiVersion: v2
name: barostat
description: What a cluster needs for barostat, the settings of its nodes, and an optional DaemonSet
type: application
version: 0.3.0
appVersion: 0.3.0
