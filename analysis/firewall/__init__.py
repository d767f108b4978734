"""Works out what a firewall does with a flow."""
