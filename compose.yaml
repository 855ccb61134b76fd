# docker compose run --rm turngate init
# docker compose up --detach
services:
  turngate:
    build: .
    restart: unless-stopped
    env_file:
      - path: .env
        required: false
    volumes:
      - data:/data # the state and the workspace
      - config:/config # the config and the vault's key
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
  config:
