"""The examples in `--help`. Those of the questions work on the demo's store."""

EXAMPLES = {
    "": ("what-changed --since yesterday", "--store yesternet-demo overview", "find --help"),
    "what-changed": (
        "what-changed --since yesterday",
        "what-changed 7d --kind port_forward,nat_rule --net",
        "what-changed 7d --actor alex --format json",
    ),
    "overview": ("overview", "overview --controller tower"),
    "status": ("status", "status 7d --controller office"),
    "find": ("find printer", "find 192.168.1.57 --at 5d", "find 32400"),
    "inventory": (
        "inventory device --where 'firmware_available!=null'",
        "inventory client --where online=true --group-by connected_to",
        "inventory firewall_rule --at 5d --controller home --where generated=false",
        "inventory disk --sort -size_bytes --fields drive,size_bytes --format csv",
    ),
    "show": ("show 'Garage AP'", "show Plex --kind port_forward --at yesterday"),
    "history": ("history 'Driveway camera' --since 24h", "history 'Maple Guest' --field passphrase"),
    "events": ("events --severity warning", "events 7d --text reboot"),
    "metrics": (
        "metrics traffic --since 7d --limit 5",
        "metrics used_bytes",
        "metrics temperature --ref disk3 --since 7d --chart disk3.png",
    ),
    "references": ("references db-primary", "references 'Core Switch'", "references 10.10.10.7"),
    "exposure": ("exposure", "exposure 6d --text ssh"),
    "check-flow": (
        "check-flow 10.10.0.50 --destination wiki --port 443",
        "check-flow 10.10.0.50 --destination wiki --port 443 --at 6d",
        "check-flow IoT --destination Default",
    ),
    "audit": ("audit", "audit shadowed_rules", "audit unused_rules --days 30 --format csv"),
    "schema": ("schema", "schema client"),
    "sql": ("sql 'SELECT name, ip FROM client WHERE online' --format csv",),
    "init": (
        "init",
        "init --type unifi --url https://unifi.example.net --secret-env UNIFI_API_KEY --accept-certificate",
    ),
    "check": ("check", "check home", "check --notifications"),
    "report": ("report --since 24h --output today.html", "report --since 7d --controller home,tower -o week.html"),
    "backup": ("backup /var/backups/yesternet/$(date +%F)",),
    "export": ("export --at yesterday > before.json", "export --format parquet archive"),
    "shell": ("shell", "shell -c 'FROM device'"),
    "forget": ("forget old-office",),
    "collect": ("collect --once", "--config /etc/yesternet/config.toml collect"),
    "serve": ("--store data serve", "serve --http --host 0.0.0.0 --allow-host nas.example.net --disable sql"),
    "demo": ("demo", "--store /tmp/demo demo"),
    "completion": ("completion bash > ~/.local/share/bash-completion/completions/yesternet",),
}


def examples_of(command: str) -> str:
    # The backspace tells click not to rewrap the lines.
    return "\n".join(["\b", "Examples:", *(f"  yesternet {example}" for example in EXAMPLES[command])])
