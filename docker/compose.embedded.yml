# BACKEND=embedded, the default: the gateways run the networks, and Triton is not even downloaded.
services:
  gateway:
    environment:
      GAZELINE_TRITON: ""
  triton:
    profiles: [triton]
