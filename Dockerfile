FROM python:3.15-slim

WORKDIR /src
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps . && useradd --create-home earmark

# PostgreSQL's client programs, for `earmark backup` and `earmark restore`.
ENV EARMARK_PROGRAMS_DIR=/opt/earmark
RUN python -c "from app.cli.local.programs import install_server_programs; install_server_programs()" \
    && rm -rf /opt/earmark/downloads

USER earmark
WORKDIR /home/earmark
ENV EARMARK_HOST=0.0.0.0
CMD ["earmark", "web"]
