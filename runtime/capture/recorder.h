// Inside the user's program: counts its launches, chooses some and writes them down. Any thread may
// call. A recorder lives as long as the process, whose threads may launch kernels to the last.
#pragma once

#include "runtime/capture/request.h"
#include "runtime/capture/snapshot.h"

typedef struct Recorder Recorder;

// `wishes` is what capture_run wrote.
Recorder *recorder_new(json_t *wishes, Journal *journal, Census *census, const Archive *archive);

// Whether any launch of the kernel may yet be kept. Sets `*most` to how many of one shape.
bool recorder_wants(Recorder *recorder, const LaunchRequest *request, unsigned *most);

// A launch that has been chosen.
typedef struct Claim Claim;
// Counts a launch that is about to be made. NULL unless it is to be kept.
Claim *recorder_see_launch(Recorder *recorder, const LaunchRequest *request, bool can_be_kept);
uint64_t claim_bytes(const Claim *claim);
// Work in `stream` must see memory as the launch will.
void claim_copy(Claim *claim, void *stream);
// Writes the launch down, or why it is left out: `objection`, if that is not NULL. Frees the claim.
void recorder_settle(Recorder *recorder, Claim *claim, const char *objection);

// After a module has gone, its handles may come to mean other kernels.
void recorder_forget_handles(Recorder *recorder);
// What cuFuncSetCacheConfig asks for, as a percentage of shared memory.
void recorder_see_carveout(Recorder *recorder, void *handle, int carveout);
