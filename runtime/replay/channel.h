// Messages between a worker and its parent: one line of JSON each, over a socket.
#pragma once

#include "engine/formats/stored.h"

enum { CHANNEL_DESCRIPTOR = 3 }; // the worker's end

// Takes `message`. False if the other side has gone.
bool channel_send(int socket, json_t *message);
// NULL if the other side has gone, or stays silent for `seconds` (negative: no limit).
json_t *channel_receive(int socket, double seconds);

json_t *channel_pack_bytes(GBytes *bytes);
GBytes *channel_unpack_bytes(const json_t *json);
