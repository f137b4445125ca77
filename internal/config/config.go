// Package config assembles a node's settings. Flags override TERSE_* variables,
// which override the file, which overrides the defaults.
//
// To add a section, add a field to Config and its defaults to newDefaultConfig.
// Load derives its variables from its toml tags, calls its Validate method, and
// makes its settings named path, *_file, *_dir, *_log or *_database absolute.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"terse/internal/audit"
	"terse/internal/auth"
	"terse/internal/auth/oidc"
	"terse/internal/certificate"
	"terse/internal/clicks"
	"terse/internal/link"
	"terse/internal/paste"
	"terse/internal/units"
	"terse/shard"
	"terse/shard/cluster"
	"terse/shard/redis"
)

// DefaultListen is the default of Config.Listen.
const DefaultListen = "127.0.0.1:8080"

const (
	// defaultCacheSize suits a small server. A full cache evicts entries, which are then loaded again.
	defaultCacheSize = 192 * units.MiB
	// minCacheSize catches a size that was written without its unit.
	minCacheSize = units.MiB
)

// Config is a node's settings, validated and with every path absolute.
type Config struct {
	Listen string `toml:"listen"`
	// APIListen, if set, serves every route, and Listen then serves only visits and public routes.
	APIListen string `toml:"api_listen"`
	// BaseURL has no trailing slash. It is empty only if it is unset and
	// Listen has port 0; URLOf derives it once the port is known.
	BaseURL  string `toml:"base_url"`
	Data     string `toml:"data"`
	NodeName string `toml:"node_name"`
	// DrainDelay is how long a stopping node keeps serving while its readiness check fails.
	DrainDelay units.Duration `toml:"drain_delay"`
	// AccessLog is a file, logfile.Stdout or empty.
	AccessLog string `toml:"access_log"`

	TLS    certificate.Files  `toml:"tls"`
	Log    Log                `toml:"log"`
	Cache  Cache              `toml:"cache"`
	Links  link.Settings      `toml:"links"`
	Pastes paste.Settings     `toml:"pastes"`
	Stats  clicks.Settings    `toml:"stats"`
	Limits auth.LimitSettings `toml:"limits"`
	OIDC   oidc.Settings      `toml:"oidc"`
	Audit  audit.Settings     `toml:"audit"`
	Redis  redis.Settings     `toml:"redis"`

	// Shards is never empty. ShardsListed is false if it is the default.
	Shards       []shard.Spec `toml:"shards"`
	ShardsListed bool         `toml:"-"`

	TrustedProxies []netip.Prefix `toml:"-"`
	AdminToken     string         `toml:"-"`
	// File is the file that was read, if any.
	File string `toml:"-"`
}

// Log is the [log] section.
type Log struct {
	Level  slog.Level `toml:"level"`
	Format string     `toml:"format"`
}

// Cache is the [cache] section: the memory for the in-process cache.
type Cache struct {
	Size units.Size `toml:"size"`
}

func newDefaultConfig() Config {
	return Config{
		Listen: DefaultListen,
		Log:    Log{Level: slog.LevelInfo, Format: "text"},
		Cache:  Cache{Size: defaultCacheSize},
		Links:  link.DefaultSettings(),
		Pastes: paste.DefaultSettings(),
		Stats:  clicks.DefaultSettings(),
		Limits: auth.DefaultLimitSettings(),
		OIDC:   oidc.DefaultSettings(),
		Audit:  audit.DefaultSettings(),
		Redis:  redis.DefaultSettings(),
	}
}

// rawConfig is a Config before validation, with the settings whose written form differs.
type rawConfig struct {
	Config
	Proxies        []proxyNetwork `toml:"trusted_proxies"`
	AdminTokenFile string         `toml:"admin_token_file"`
}

// Overrides are the settings that have flags. An empty one overrides nothing.
type Overrides struct {
	Listen, APIListen, BaseURL, Data string
}

// Env looks up an environment variable, as os.LookupEnv does.
type Env func(name string) (string, bool)

// Get returns a variable's value. An empty one is treated as unset everywhere.
func (e Env) Get(name string) string {
	value, _ := e(name)
	return value
}

// Load reads the file at path, or else at TERSE_CONFIG, or else none, and
// applies the environment and the flags.
func Load(path string, env Env, flags Overrides) (Config, error) {
	r := rawConfig{Config: newDefaultConfig()}
	path = cmp.Or(path, env.Get("TERSE_CONFIG"))
	if path != "" {
		if err := r.readFile(path); err != nil {
			return Config{}, err
		}
		if err := r.resolvePaths(filepath.Dir(path), env); err != nil {
			return Config{}, err
		}
	}
	if err := r.readEnv(env); err != nil {
		return Config{}, err
	}
	r.Listen = cmp.Or(flags.Listen, r.Listen)
	r.APIListen = cmp.Or(flags.APIListen, r.APIListen)
	r.BaseURL = cmp.Or(flags.BaseURL, r.BaseURL)
	r.Data = cmp.Or(flags.Data, r.Data, GetDefaultDataDirectory(env))
	if err := r.resolvePaths(".", env); err != nil {
		return Config{}, err
	}
	if r.Data == "" {
		return Config{}, errors.New("data: there is no home directory for the default; set data, TERSE_DATA or --data")
	}
	if !r.ShardsListed {
		r.Shards = []shard.Spec{{Name: cluster.DefaultShard, Path: filepath.Join(r.Data, cluster.DefaultShard)}}
	}
	for _, proxy := range r.Proxies {
		r.TrustedProxies = append(r.TrustedProxies, proxy.prefix)
	}
	err := errors.Join(r.normalizeAddresses(), r.readAdminToken(env), cluster.Validate(r.Shards), r.validateSections())
	if err != nil {
		return Config{}, err
	}
	return r.Config, nil
}

func (r *rawConfig) readAdminToken(env Env) error {
	r.AdminToken = strings.TrimSpace(env.Get("TERSE_ADMIN_TOKEN"))
	if r.AdminToken != "" || r.AdminTokenFile == "" {
		return nil
	}
	token, err := os.ReadFile(r.AdminTokenFile)
	if err != nil {
		return fmt.Errorf("admin_token_file: %w", err)
	}
	r.AdminToken = strings.TrimSpace(string(token))
	if r.AdminToken == "" {
		return fmt.Errorf("admin_token_file: %s is empty", r.AdminTokenFile)
	}
	return nil
}

// Validate checks the section.
func (l Log) Validate() error {
	if l.Format != "text" && l.Format != "json" {
		return fmt.Errorf(`log.format must be "text" or "json", not %q`, l.Format)
	}
	return nil
}

// Validate checks the section.
func (c Cache) Validate() error {
	if c.Size < minCacheSize {
		return fmt.Errorf(`cache.size must be at least "1MiB", not %d bytes`, c.Size)
	}
	return nil
}
