// Triton throws away what its ptxas prints, so messages from there need another way to the user.
#pragma once

// Starts a process, not a child of ours, that copies from a pipe to our standard error until we
// end. Returns the value for JIT_RELAY_VARIABLE, or NULL if there is no relay.
char *relay_start(void);
