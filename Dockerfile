# The service, in an image with no CUDA toolkit. NVIDIA's container runtime brings the driver.
FROM rust:1.95-bookworm AS build
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends nasm && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --features avif-asm --root /built

FROM debian:bookworm-slim
# For video files, build with `--build-arg PACKAGES=ffmpeg`.
ARG PACKAGES=
# hadolint ignore=DL3008,SC2086
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates $PACKAGES \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home frameseam \
    && install -d -o frameseam /var/cache/frameseam
COPY --from=build /built/bin/frameseam /usr/local/bin/
COPY --from=build /source/LICENSE-* /source/assets/LICENSE-* /source/assets/README.md /usr/share/doc/frameseam/
# Without `video`, the card's decoders for HEIC and WebP are out of reach.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,video \
    CUDA_CACHE_PATH=/var/cache/frameseam
USER 10001
EXPOSE 8080
ENTRYPOINT ["frameseam"]
CMD ["serve", "--bind", "0.0.0.0:8080"]
