// The CUDA driver API, loaded at run time, so that building needs no toolkit.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define DRIVER_ERROR driver_error_quark()
GQuark driver_error_quark(void);
typedef enum {
    DRIVER_ERROR_ABSENT,  // no driver or no device
    DRIVER_ERROR_FAILED,  // a call was refused; the device can still be used
    DRIVER_ERROR_FAULTED, // a kernel faulted
    DRIVER_ERROR_HUNG,    // a kernel outran its time
    DRIVER_ERROR_ADDRESS, // a buffer's address is taken in this process
} DriverError;
