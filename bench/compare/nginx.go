//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// nginx runs as a single process, so that its memory is counted once. The map's hash table is
// oversized, so that a lookup reads one short bucket.
const nginxConfig = `
daemon off;
master_process off;
pid nginx.pid;
error_log stderr error;
worker_rlimit_nofile 16384;
events { worker_connections 16000; }
http {
	access_log %s;
	server_tokens off;
	keepalive_requests 1000000000;
	client_body_temp_path temp;
	proxy_temp_path temp;
	fastcgi_temp_path temp;
	uwsgi_temp_path temp;
	scgi_temp_path temp;
	map_hash_max_size %d;
	map_hash_bucket_size 256;
	map $uri $destination { include links.map; }
	server {
		listen %s backlog=4096 deferred;
		location / {
			if ($destination = "") { return 404; }
			return 302 $destination;
		}
		location /pastes/ {
			root .;
			default_type text/plain;
			sendfile on;
			tcp_nopush on;
			open_file_cache max=16;
		}
	}
}
`

// minNginxHashSize is nginx's default map_hash_max_size.
const minNginxHashSize = 2048

func (r *benchmarkRun) startNginx(ctx context.Context, s *server) error {
	nginx, err := exec.LookPath("nginx")
	if err != nil {
		nginx, err = exec.LookPath("/usr/sbin/nginx")
	}
	if err != nil {
		return errors.New("nginx is not installed: run `sudo apt-get install nginx`, or exclude it with --only")
	}
	address, err := findFreeAddress()
	if err != nil {
		return err
	}
	accessLog := "off"
	if s.target == "nginx-log" {
		accessLog = "access.log combined buffer=64k"
	}
	config := fmt.Appendf(nil, nginxConfig, accessLog, max(2*r.linkCount, minNginxHashSize), address)

	s.corpus.GenerateKeys(0, r.linkCount)
	s.corpus.Pastes = []string{"hot"}
	var linkMap []byte
	for number, key := range s.corpus.Keys {
		linkMap = fmt.Appendf(linkMap, "/%s ", key)
		linkMap = s.corpus.AppendDestination(linkMap, number)
		linkMap = append(linkMap, ";\n"...)
	}
	r.stopFuncs = append(r.stopFuncs, func() error { return os.RemoveAll(s.dir) }) // the map and the log are large
	err = errors.Join(
		os.MkdirAll(filepath.Join(s.dir, "pastes"), 0o700),
		os.WriteFile(filepath.Join(s.dir, "pastes", "hot"), s.corpus.GetPasteText(0), 0o600),
		os.WriteFile(filepath.Join(s.dir, "links.map"), linkMap, 0o600),
		os.WriteFile(filepath.Join(s.dir, "nginx.conf"), config, 0o600))
	if err != nil {
		return err
	}
	return r.startProcess(ctx, s, address, nginx, "-p", s.dir, "-c", "nginx.conf", "-e", "stderr")
}
