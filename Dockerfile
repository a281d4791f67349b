FROM debian:12-slim AS build
COPY . /source
RUN /source/scripts/package

FROM debian:12-slim
COPY --from=build /source/build/packages/*.deb /tmp/
RUN apt-get update \
 && apt-get install -y --no-install-recommends /tmp/rowlift_*.deb \
 && rm -rf /tmp/rowlift_*.deb /var/lib/apt/lists/* \
 && useradd --uid 10001 --create-home rowlift
USER 10001
WORKDIR /home/rowlift
ENTRYPOINT ["rowlift"]
CMD ["--help"]
