#!/bin/sh
# usage: reactor.sh TEMPERATURE PRESSURE SEED
sleep 0.005
exec awk -v t="$1" -v p="$2" -v seed="$3" 'BEGIN {
    srand(seed)
    if (rand() < 0.05 || t * p > 3600) { print "solver diverged" > "/dev/stderr"; exit 3 }
    print 90 * exp(-((t - 410) / 60) ^ 2 - ((p - 6) / 3) ^ 2) + 4 * (rand() - 0.5)
}'
