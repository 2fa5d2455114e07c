#!/bin/sh
exec tests/differential_test --gpu --count 200
