# BACKEND=gpu: the gaze networks run on Triton, on NVIDIA's GPUs.
services:
  gateway:
    environment:
      GAZELINE_TRITON: triton:8001
    depends_on: [triton]
  triton:
    profiles: !reset []
    # The models' `gpu` configurations make it stop without a usable GPU, rather than use the CPU.
    command: >
      tritonserver --model-repository=/models --disable-auto-complete-config --allow-http=false
      --model-config-name=gpu
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
