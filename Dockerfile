FROM python:3.11-slim-bookworm AS build
# Optional parts, separated by commas: "mcp,postgres", say, or "all".
ARG EXTRAS=""
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY bot bot
COPY playbooks playbooks
COPY actions/grokdesk_actions actions/grokdesk_actions
RUN python -m venv /opt/grokdesk \
    && /opt/grokdesk/bin/pip install --no-cache-dir -c constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data grokdesk \
    && install -d -o grokdesk -g grokdesk -m 0700 /data
COPY --from=build /opt/grokdesk /opt/grokdesk
COPY deploy/healthcheck.py /opt/grokdesk/healthcheck.py
ENV PATH=/opt/grokdesk/bin:$PATH PORT=3000 PYTHONUNBUFFERED=1
USER 10001:10001
# The manifest, actions/ and the database. Mount the whole folder: the bot rewrites the manifest by
# renaming a new file over it, which a mount of that one file would refuse.
WORKDIR /data
VOLUME /data
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s \
    CMD ["python", "-I", "/opt/grokdesk/healthcheck.py"]
ENTRYPOINT ["grokdesk"]
CMD ["run"]
