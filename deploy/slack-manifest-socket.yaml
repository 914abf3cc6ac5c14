# Countersign's Slack app, for Socket Mode (slack.mode: socket).
# Paste it at https://api.slack.com/apps under "Create New App", "From a manifest".
# The app also needs an app-level token with the scope connections:write.
display_information:
  name: Countersign
  description: Runs a high-risk operation only after its requester and approvers have each signed for it.
features:
  bot_user:
    display_name: Countersign
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    # Nobody can type a password into a conversation with the bot.
    messages_tab_read_only_enabled: true
  slash_commands:
    - command: /countersign
      description: Request a high-risk operation
      usage_hint: "[operation name=value ...] | status | help"
      should_escape: true
oauth_config:
  scopes:
    bot:
      - commands # offer /countersign
      - chat:write # post cards and direct messages
      - users:read # tell members from guests, bots and outsiders
      # - users:read.email # only if the configuration or an invitation uses e-mail addresses
      - usergroups:read # look up who is in a user group
      - channels:read # check the approvals channel
      - groups:read # the same, when that channel is private
settings:
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events:
      - app_home_opened
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
