package config

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"terse/internal/testutil"
	"terse/internal/units"
	"terse/shard"
)

// newEnv returns an Env of NAME=value pairs, for a user with a data directory.
func newEnv(pairs ...string) Env {
	variables := map[string]string{"XDG_DATA_HOME": "/share", "HOME": "/home/u"}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		variables[name] = value
	}
	return func(name string) (string, bool) {
		value, ok := variables[name]
		return value, ok
	}
}

func writeTempFile(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "terse.toml")
	testutil.RequireNoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func requireLoad(t *testing.T, path string, env Env, flags Overrides) Config {
	t.Helper()
	c, err := Load(path, env, flags)
	testutil.RequireNoError(t, err)
	return c
}

func expectEqual(t *testing.T, actual, expected any) {
	t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Error(diff)
	}
}

func TestLoadAppliesDefaults(t *testing.T) {
	c := requireLoad(t, "", newEnv(), Overrides{})
	expectEqual(t, []any{c.Listen, c.BaseURL, c.Data, c.Cache.Size, c.ShardsListed},
		[]any{"127.0.0.1:8080", "http://127.0.0.1:8080", "/share/terse", 192 * units.MiB, false})
	expectEqual(t, c.Shards, []shard.Spec{{Name: "local", Path: "/share/terse/local"}})
}

func TestLoadPrefersFlagsThenEnvThenFile(t *testing.T) {
	path := writeTempFile(t, "listen = ':1'\napi_listen = ':2'\nnode_name = 'file'\n"+
		"[log]\nlevel = 'warn'\nformat = 'text'")
	env := newEnv("TERSE_CONFIG="+path, "TERSE_LISTEN=:3", "TERSE_API_LISTEN=:4", "TERSE_NODE_NAME=",
		"TERSE_LOG_FORMAT=json", "TERSE_TRUSTED_PROXIES=10.1.2.3/8, ::1,::ffff:192.0.2.1")
	c := requireLoad(t, "", env, Overrides{Listen: ":5"})
	expectEqual(t, []any{c.Listen, c.APIListen, c.NodeName, c.Log},
		[]any{":5", ":4", "file", Log{slog.LevelWarn, "json"}})
	expectEqual(t, fmt.Sprint(c.TrustedProxies), "[10.0.0.0/8 ::1/128 192.0.2.1/32]")
}

func TestLoadResolvesRelativePaths(t *testing.T) {
	path := writeTempFile(t, `data = "d"
[[shards]]
name = "a"
path = "~/a"
[[shards]]
name = "b"
[shards.cassandra]
hosts = ["h"]
keyspace = "k"
datacenters = { east = 3 }
username = "u"
password_file = "p"
tls = { ca_file = "../ca" }`)
	dir := filepath.Dir(path)
	c := requireLoad(t, path, newEnv(), Overrides{})
	cassandra := c.Shards[1].Cassandra
	expectEqual(t, []any{c.Data, c.Shards[0].Path, cassandra.PasswordFile, cassandra.TLS.CAFile, c.ShardsListed},
		[]any{dir + "/d", "/home/u/a", dir + "/p", filepath.Dir(dir) + "/ca", true})

	workingDirectory, _ := os.Getwd()
	expectEqual(t, requireLoad(t, path, newEnv("TERSE_ACCESS_LOG=a"), Overrides{}).AccessLog, workingDirectory+"/a")
	expectEqual(t, requireLoad(t, path, newEnv("TERSE_ACCESS_LOG=-"), Overrides{}).AccessLog, "-")
	expectEqual(t, requireLoad(t, path, newEnv("TERSE_DATA=e"), Overrides{}).Data, workingDirectory+"/e")
}

func TestLoadNormalizesBaseURL(t *testing.T) {
	for flags, expected := range map[Overrides]string{
		{Listen: ":81"}:                       "http://localhost:81",
		{Listen: "0.0.0.0:80"}:                "http://localhost",
		{Listen: "[::]:81"}:                   "http://localhost:81",
		{Listen: "[::1]:81"}:                  "http://[::1]:81",
		{Listen: "127.0.0.1:0"}:               "",
		{BaseURL: "HTTPS://Sho.Example:443/"}: "https://sho.example",
	} {
		expectEqual(t, requireLoad(t, "", newEnv(), flags).BaseURL, expected)
	}
}

func TestLoadReadsAdminToken(t *testing.T) {
	path := writeTempFile(t, fmt.Sprintf("admin_token_file = %q", writeTempFile(t, "from-file\n")))
	expectEqual(t, requireLoad(t, path, newEnv(), Overrides{}).AdminToken, "from-file")
	expectEqual(t, requireLoad(t, path, newEnv("TERSE_ADMIN_TOKEN=from-env"), Overrides{}).AdminToken, "from-env")
}

func TestLoadRejectsInvalidFile(t *testing.T) {
	const a, b = "[[shards]]\nname = 'a'\n", "\n[[shards]]\nname = 'b'\n"
	const cassandra = a + "[shards.cassandra]\nhosts = ['h']\nkeyspace = 'k'\n"
	for text, expected := range map[string]string{
		"\nlisen = ':1'":                           `terse.toml:2: unknown key "lisen"; did you mean "listen"?`,
		"[log]\nlisten = ':1'":                     `:2: unknown key "log.listen"; did you mean "listen"?`,
		"[nonsense]\nx = 1":                        `:1: unknown key "nonsense"`,
		"admin_token = 'hunter2'":                  `:1: unknown key "admin_token"`,
		a + "cassandra = { pasword = 'hunter2' }":  `:3: unknown key "shards.cassandra.pasword"; did you mean`,
		a + "cassandra = { replication = '3' }":    ":3: shards.cassandra.replication must be a whole number",
		"\nlisten = 8080":                          ":2: listen must be a string",
		"trusted_proxies = '10.0.0.1'":             ":1: trusted_proxies must be a list",
		"trusted_proxies = [\n'proxy']":            `:2: trusted_proxies: "proxy" is not an address`,
		"[cache]\nsize = 'big'":                    `:2: cache.size: "big" is not a size`,
		"\n\nlisten = 'open":                       "terse.toml:3: ",
		"[cache]\nsize = 192":                      "cache.size must be at least",
		"[pastes]\nlifetime = 30":                  ":2: pastes.lifetime must be a duration",
		"stats.fold_after = '1ms'":                 "stats: fold_after",
		"redis.addrs = ['h']":                      "redis.addrs",
		"log.format = 'xml'":                       "log.format must be",
		"tls.cert_file = 'c'":                      "tls.cert_file and tls.key_file must be set together",
		"listen = '8080'":                          `listen: "8080" is not an address`,
		"api_listen = '127.0.0.1:8080'":            "api_listen must differ",
		"base_url = 'sho.example'":                 "base_url must be",
		"base_url = 'https://sho.example/s'":       "base_url must be",
		"base_url = 'https://u:hunter2@s.example'": "base_url must be",
		"admin_token_file = 'absent'":              "admin_token_file: ",
		"shards = []":                              "shards is empty",
		"[[shards]]\npath = 'x'":                   `shard name "" must be`,
		a:                                          "either path or cassandra",
		a + "path = 'x'\n" + a + "path = 'y'":      "listed twice",
		a + "path = 'x'" + b + "path = './x/'":     "two names for directory",
		cassandra + b + "cassandra = { hosts = ['h:9042'], keyspace = 'k' }": "two names for keyspace k",
		a + "cassandra = { keyspace = 'k' }":                                 "cassandra.hosts",
		a + "cassandra = { hosts = ['h'], keyspace = 'a-b' }":                "cassandra.keyspace",
		cassandra + "replication = 3\ndatacenters = { x = 3 }":               "datacenters, not both",
		cassandra + "datacenters = { x = 3, y = 3 }":                         "local_datacenter",
		cassandra + "password = 'hunter2'\npassword_file = 'p'":              "password_file, not both",
	} {
		_, err := Load(writeTempFile(t, text), newEnv(), Overrides{})
		if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Load(%q) = %v, expected an error with %q and no password", text, err, expected)
		}
	}
}

func TestLoadRejectsInvalidEnv(t *testing.T) {
	for variables, expected := range map[string]string{
		"TERSE_CACHE_SIZE=big": `TERSE_CACHE_SIZE: "big" is not a size`,
		"TERSE_SHARDS=a":       "only in the config file",
		"TERSE_CONFIG=absent":  "config file: open absent",
		"HOME= XDG_DATA_HOME=": "no home directory",
	} {
		_, err := Load("", newEnv(strings.Fields(variables)...), Overrides{})
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Load with %s = %v, expected an error with %q", variables, err, expected)
		}
	}
}

func TestReadEnvTableParsesEveryType(t *testing.T) {
	type section struct {
		On    bool           `toml:"on"`
		Count uint8          `toml:"count"`
		Rate  float64        `toml:"rate"`
		Life  units.Duration `toml:"max_life"`
		Ports []int          `toml:"ports"`
		Off   *shard.TLS     `toml:"off"`
		shard.Access
	}
	var actual section
	table := reflect.ValueOf(&actual).Elem()
	env := newEnv("S_ON=true", "S_COUNT=7", "S_RATE=0.5", "S_MAX_LIFE=1h", "S_PORTS=1,2",
		"S_PASSWORD=a, b", "S_TLS_SERVER_NAME=n")
	expectEqual(t, readEnvTable(table, "S", env), nil)
	expectEqual(t, actual, section{
		On:     true,
		Count:  7,
		Rate:   0.5,
		Life:   units.Duration(time.Hour),
		Ports:  []int{1, 2},
		Access: shard.Access{Password: "a, b", TLS: &shard.TLS{ServerName: "n"}},
	})
	expectEqual(t, fmt.Sprint(readEnvTable(table, "S", newEnv("S_COUNT=256"))),
		`S_COUNT: "256" is not a whole number`)
}

func TestDocumentationCoversEverySetting(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	testutil.RequireNoError(t, err)
	for key := range getSettingTypes() {
		name := key[strings.LastIndexByte(key, '.')+1:]
		if !regexp.MustCompile("[`.[]" + name + "[]`.]").Match(manual) {
			t.Errorf("docs/configuration.md lacks %s", key)
		}
	}
	_, example, _ := strings.Cut(string(manual), "```toml\n")
	example, _, _ = strings.Cut(example, "```")
	expectEqual(t, len(requireLoad(t, writeTempFile(t, example), newEnv(), Overrides{}).Shards), 2)
}

func FuzzReadFile(f *testing.F) {
	f.Add("listen = ':1'\n[[shards]]\nname = 'a'\n" +
		"cassandra = { hosts = ['h'], tls.ca_file = 'c' }\n[log]\nlevel = 'warn'")
	path := writeTempFile(f, "")
	f.Fuzz(func(t *testing.T, text string) {
		testutil.RequireNoError(t, os.WriteFile(path, []byte(text), 0o600))
		r := rawConfig{Config: newDefaultConfig()}
		if err := r.readFile(path); err != nil && !strings.HasPrefix(err.Error(), path+":") {
			t.Errorf("readFile = %v, expected an error that starts with the path", err)
		}
	})
}
