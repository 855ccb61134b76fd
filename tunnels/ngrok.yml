# Read in place of the user's own ngrok config. The token comes in the environment.
version: "3"
agent:
  update_check: false
  remote_management: false
  inspect_db_size: -1  # else every local user could read the webhooks, and replay them
