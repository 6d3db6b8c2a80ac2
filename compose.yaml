services:
  grokdesk:
    build:
      context: .
      args:
        EXTRAS: ${GROKDESK_EXTRAS:-}
    env_file: .env
    volumes:
      - data:/data
    restart: unless-stopped
    # The bot takes up to 25 seconds to finish its turns.
    stop_grace_period: 30s
    init: true
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true
    logging:
      driver: local

volumes:
  data:
