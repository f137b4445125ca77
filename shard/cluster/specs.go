package cluster

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"terse/internal/problem"
	"terse/shard"
	"terse/shard/cassandra"
	"terse/shard/embedded"
)

// DefaultShard is the name of the shard that is used when none is configured,
// and of its subdirectory in the data directory.
const DefaultShard = "local"

const (
	// maxShards leaves each shard an average of 16 partitions. Validate rejects a longer list.
	maxShards           = 256
	cassandraPortSuffix = ":9042" // the default port
)

var shardNamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// An Opener connects to the shard at spec. If create is false, it creates
// nothing, and its error wraps ErrAbsent if the shard does not exist.
type Opener func(ctx context.Context, spec shard.Spec, create bool) (shard.Backend, error)

// ErrAbsent means that a shard's directory or keyspace does not exist.
var ErrAbsent = errors.New("the shard's directory or keyspace does not exist")

// Validate checks a list of shards without connecting to them.
func Validate(specs []shard.Spec) error {
	if len(specs) == 0 {
		return newShardsError("the list of shards is empty")
	}
	if len(specs) > maxShards {
		return newShardsError("%d shards are listed, and the limit is %d", len(specs), maxShards)
	}
	for i, spec := range specs {
		if err := validateSpec(spec); err != nil {
			return err
		}
		for _, earlier := range specs[:i] {
			if earlier.Name == spec.Name {
				return newShardsError("shard %q is listed twice", spec.Name)
			}
			if isSameLocation(earlier, spec) {
				return newDuplicateLocationError(earlier, spec)
			}
		}
	}
	return nil
}

func validateSpec(spec shard.Spec) error {
	switch {
	case !shardNamePattern.MatchString(spec.Name):
		return newShardsError(
			"shard name %q must be 1 to 64 letters, digits, '_' or '-', and start with a letter or digit", spec.Name)
	case (spec.Path == "") == (spec.Cassandra == nil):
		return newShardsError("shard %q needs either path or cassandra, and not both", spec.Name)
	case spec.Cassandra != nil:
		if err := cassandra.Validate(*spec.Cassandra); err != nil {
			return newShardsError("shard %q: %v", spec.Name, err)
		}
	}
	return nil
}

// isSameLocation reports whether a and b have the same directory, or the same keyspace and a common host.
func isSameLocation(a, b shard.Spec) bool {
	if a.Cassandra == nil || b.Cassandra == nil {
		return a.Path != "" && b.Path != "" && filepath.Clean(a.Path) == filepath.Clean(b.Path)
	}
	isCommonHost := func(host string) bool {
		host = strings.TrimSuffix(host, cassandraPortSuffix)
		return slices.ContainsFunc(b.Cassandra.Hosts, func(other string) bool {
			return strings.EqualFold(host, strings.TrimSuffix(other, cassandraPortSuffix))
		})
	}
	return a.Cassandra.Keyspace == b.Cassandra.Keyspace && slices.ContainsFunc(a.Cassandra.Hosts, isCommonHost)
}

// newShardsError returns a validation error for the field "shards".
func newShardsError(format string, args ...any) error {
	return problem.NewFieldError("shards", format, args...)
}

func newDuplicateLocationError(a, b shard.Spec) error {
	return newShardsError("shards %q and %q are two names for %s", a.Name, b.Name, DescribeLocation(b))
}

// GetShardNames returns the names of specs, sorted.
func GetShardNames(specs []shard.Spec) []string {
	names := make([]string, len(specs))
	for i, spec := range specs {
		names[i] = spec.Name
	}
	slices.Sort(names)
	return names
}

// DescribeLocation formats spec's directory or keyspace for messages.
func DescribeLocation(spec shard.Spec) string {
	if spec.Cassandra == nil {
		return "directory " + spec.Path
	}
	return fmt.Sprintf("keyspace %s on %s", spec.Cassandra.Keyspace, strings.Join(spec.Cassandra.Hosts, ","))
}

func describeShard(spec shard.Spec) string {
	return fmt.Sprintf("shard %q (%s)", spec.Name, DescribeLocation(spec))
}

// toStoredSpec returns spec as the ring stores it, without its inline password. A path
// inside the data directory becomes relative, so that the directory can be moved or copied.
func (s *Store) toStoredSpec(spec shard.Spec) shard.Spec {
	relativePath, err := filepath.Rel(s.options.DataDir, spec.Path)
	if spec.Path != "" && err == nil && filepath.IsLocal(relativePath) {
		spec.Path = relativePath
	}
	return withPassword(spec, "")
}

// ResolveSpec completes a stored spec with this node's settings: its data
// directory, and the inline password that its config has for the same shard name.
func (s *Store) ResolveSpec(spec shard.Spec) shard.Spec {
	if spec.Path != "" && !filepath.IsAbs(spec.Path) {
		spec.Path = filepath.Join(s.options.DataDir, spec.Path)
	}
	return withPassword(spec, s.passwords[spec.Name])
}

func withPassword(spec shard.Spec, password string) shard.Spec {
	if spec.Cassandra != nil {
		spec.Cassandra = new(*spec.Cassandra)
		spec.Cassandra.Password = password
	}
	return spec
}

// openBackend is the default Opener.
func (o Options) openBackend(ctx context.Context, spec shard.Spec, create bool) (shard.Backend, error) {
	log := o.Log.With("shard", spec.Name)
	if spec.Cassandra != nil {
		backend, err := cassandra.Open(ctx, *spec.Cassandra, cassandra.Options{Log: log, Create: create})
		if errors.Is(err, cassandra.ErrNoSchema) {
			return nil, ErrAbsent
		}
		if err != nil {
			return nil, err
		}
		return backend, nil
	}
	if !create && embedded.IsMissingOrEmpty(o.FS, spec.Path) {
		return nil, ErrAbsent
	}
	backend, err := embedded.Open(spec.Path, embedded.Options{FS: o.FS, Log: log, CacheSize: o.CacheSize})
	if err != nil {
		return nil, err
	}
	return backend, nil
}
