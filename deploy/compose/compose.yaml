# The whole cluster on one machine; docs/deploy.md explains it.
name: terse

x-node: &node
  build: {context: ../.., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 40s
  configs: [{source: terse, target: /etc/terse/terse.toml}]
  environment:
    TERSE_CONFIG: /etc/terse/terse.toml
    TERSE_BASE_URL: ${TERSE_BASE_URL:-http://127.0.0.1:8080}
    TERSE_ADMIN_TOKEN: ${TERSE_ADMIN_TOKEN:?set it to a long random string}
  depends_on:
    cassandra-3: {condition: service_healthy}
    redis-cluster: {condition: service_completed_successfully}

x-cassandra: &cassandra
  image: cassandra:5.0.9
  restart: unless-stopped
  stop_grace_period: 2m
  entrypoint: [sh, -c, "/terse/configure /etc/cassandra && exec docker-entrypoint.sh cassandra -f"]
  environment:
    CASSANDRA_CLUSTER_NAME: terse
    CASSANDRA_SEEDS: 172.28.0.11,172.28.0.12
    MAX_HEAP_SIZE: 1G
  healthcheck:
    test: [CMD, cqlsh, -e, SELECT key FROM system.local]
    interval: 10s
    start_period: 5m

x-redis: &redis
  image: redis:7.2
  restart: unless-stopped
  command: redis-server --cluster-enabled yes --save "" --maxmemory 256mb --maxmemory-policy allkeys-lru
  healthcheck: {test: [CMD, redis-cli, ping], interval: 5s}

services:
  balancer:
    image: haproxy:3.2
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["../balancer/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    networks: {default: {ipv4_address: 172.28.0.2}}
    depends_on: [terse-1, terse-2, terse-3]

  # A node's name is its host name, so a new container replaces the previous instance.
  terse-1: {<<: *node, hostname: terse-1, volumes: ["terse-1:/data"]}
  terse-2: {<<: *node, hostname: terse-2, volumes: ["terse-2:/data"]}
  terse-3: {<<: *node, hostname: terse-3, volumes: ["terse-3:/data"]}

  # Cassandra and Redis identify their members by address. Cassandra hosts join one at a time.
  cassandra-1:
    <<: *cassandra
    volumes: ["cassandra-1:/var/lib/cassandra", "../cassandra:/terse:ro"]
    networks: {default: {ipv4_address: 172.28.0.11}}
  cassandra-2:
    <<: *cassandra
    volumes: ["cassandra-2:/var/lib/cassandra", "../cassandra:/terse:ro"]
    networks: {default: {ipv4_address: 172.28.0.12}}
    depends_on: {cassandra-1: {condition: service_healthy}}
  cassandra-3:
    <<: *cassandra
    volumes: ["cassandra-3:/var/lib/cassandra", "../cassandra:/terse:ro"]
    networks: {default: {ipv4_address: 172.28.0.13}}
    depends_on: {cassandra-2: {condition: service_healthy}}

  redis-1: {<<: *redis, networks: {default: {ipv4_address: 172.28.0.21}}}
  redis-2: {<<: *redis, networks: {default: {ipv4_address: 172.28.0.22}}}
  redis-3: {<<: *redis, networks: {default: {ipv4_address: 172.28.0.23}}}
  redis-4: {<<: *redis, networks: {default: {ipv4_address: 172.28.0.24}}}
  redis-5: {<<: *redis, networks: {default: {ipv4_address: 172.28.0.25}}}
  redis-6: {<<: *redis, networks: {default: {ipv4_address: 172.28.0.26}}}
  redis-cluster:
    image: redis:7.2
    command:
      - bash
      - -c
      - >-
        redis-cli -h redis-1 cluster info | grep -q cluster_slots_assigned:16384 ||
        redis-cli --cluster create 172.28.0.{21..26}:6379 --cluster-replicas 1 --cluster-yes
    depends_on:
      redis-1: {condition: service_healthy}
      redis-2: {condition: service_healthy}
      redis-3: {condition: service_healthy}
      redis-4: {condition: service_healthy}
      redis-5: {condition: service_healthy}
      redis-6: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    secrets: [monitor-token]
    volumes:
      - prometheus:/prometheus
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [monitoring]
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - ./grafana-sources.yml:/etc/grafana/provisioning/datasources/terse.yml:ro
      - ./grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/terse.yml:ro
      - ../monitoring/dashboard.json:/etc/grafana/dashboards/terse.json:ro

configs:
  terse: {file: terse.toml}

secrets:
  monitor-token: {environment: TERSE_MONITOR_TOKEN}

networks:
  default:
    ipam:
      config: [{subnet: 172.28.0.0/24, ip_range: 172.28.0.128/25}]

volumes: {terse-1: {}, terse-2: {}, terse-3: {}, cassandra-1: {}, cassandra-2: {}, cassandra-3: {}, prometheus: {}, grafana: {}}
