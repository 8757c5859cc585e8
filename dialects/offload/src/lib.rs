//! The offload dialect: buffers that move between host and device.
