// Independent pieces of work, spread over the processor's cores.
#pragma once

typedef void (*Piece)(unsigned index, void *data);

unsigned parallel_threads(void);
// Runs pieces 0 to `count` - 1, begun in that order, and returns when all have ended. No thread
// outlives the call.
void parallel_for(unsigned count, Piece piece, void *data);
