# BACKEND=triton: the gaze networks run on Triton, on the CPU.
services:
  gateway:
    environment:
      GAZELINE_TRITON: triton:8001
    depends_on: [triton]
  triton:
    command: tritonserver --model-repository=/models --disable-auto-complete-config --allow-http=false
