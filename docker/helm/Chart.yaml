apiVersion: v2
name: trunkline
description: One MCP endpoint in front of all your team's MCP servers
version: 0.1.0
appVersion: 0.1.0
