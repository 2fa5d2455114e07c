#!/bin/sh
exec tests/differential_test --fusion --count 100
