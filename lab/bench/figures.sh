#!/bin/sh
# Measures the figures in docs/performance.md. Run it with nothing else on the machine.
set -eu
cd "$(dirname "$0")/../.."

.ci/install-servers
npm run bench -- --rounds 3 --warmup 5 --seconds 3 --flows 2000    # peers and brokers
npm run bench -- --rounds 3 --measures drain --connections 500
npm run bench -- --rounds 1 --measures drain --backlog 100000 \
  --contenders raincheck-sqlite,raincheck-pubsub,raincheck-zeromq,raincheck-rabbitmq,raincheck-kafka,raincheck-activemq
npm run growth -- --cases kinds,cost,idle,size,waiting --warmup 2 --seconds 2 --settle 10 --watch 10
npm run growth -- --cases map,signal,output,logs,contention --warmup 2 --seconds 2 --rounds 1
npm run growth -- --cases batch --children 100000 --rounds 1
npm run growth -- --cases endurance --stores sqlite
npm run growth -- --cases upload,gates,lists,schedules --rounds 1
npm run growth -- --cases size --stores sqlite,postgres --fillings queued --stored 10000000 --rounds 2 --warmup 2 --seconds 2
npm run stress -- many-tasks timers idle-readers hanging-webhooks deletion
node lab/bench/remote.mjs --turns 3
node lab/bench/dashboard.mjs
