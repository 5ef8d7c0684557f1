release: python -m app.cli migrate
web: EARMARK_HOST=${EARMARK_HOST:-0.0.0.0} EARMARK_PORT=${PORT:-${EARMARK_PORT:-8000}} python -m app.cli web
worker: python -m app.cli worker
upkeep: python -m app.cli upkeep
payments: python -m app.cli payments
outbound: python -m app.cli outbound
beat: python -m app.cli beat
flower: python -m app.cli flower
