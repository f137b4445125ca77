package paste

import (
	"errors"
	"time"

	"terse/internal/idempotency"
	"terse/internal/problem"
	"terse/internal/units"
)

// Settings is the [pastes] table of the config file.
type Settings struct {
	MaxSize units.Size `toml:"max_size"`
	// Lifetime applies when a request has no expiry. MaxLifetime caps it too.
	Lifetime    units.Duration `toml:"lifetime"`
	MaxLifetime units.Duration `toml:"max_lifetime"`
	// TombstoneRetention is how long a purged paste returns 410 before it returns 404.
	TombstoneRetention units.Duration `toml:"remember"`
	UploadTimeout      units.Duration `toml:"upload_timeout"`
	DownloadTimeout    units.Duration `toml:"download_timeout"`
	// ReadsPerSecond limits the reads of one paste on one node. A read counts
	// once for each 64 KiB of the paste.
	ReadsPerSecond int64      `toml:"reads_per_second"`
	CacheSize      units.Size `toml:"cache_size"`
}

// DefaultSettings returns the settings of a node with no config file.
func DefaultSettings() Settings {
	return Settings{
		MaxSize:            32 * units.MiB,
		Lifetime:           units.Duration(30 * units.Day),
		MaxLifetime:        units.Duration(365 * units.Day),
		TombstoneRetention: units.Duration(365 * units.Day),
		UploadTimeout:      units.Duration(5 * time.Minute),
		DownloadTimeout:    units.Duration(5 * time.Minute),
		ReadsPerSecond:     250_000,
		CacheSize:          64 * units.MiB,
	}
}

// Bounds of the settings. Validate's messages repeat them.
const (
	minDuration = units.Duration(time.Second)
	// maxSizeLimit bounds the chunks that purging an upload of unknown size deletes.
	maxSizeLimit = units.GiB
	// maxLifetimeLimit keeps every expiry within the range of Unix nanoseconds.
	maxLifetimeLimit = units.Duration(36500 * units.Day)
	// minTombstoneRetention lets a replayed create find its record for as long as its request key exists.
	minTombstoneRetention = units.Duration(idempotency.Lifetime)
	// maxTombstoneRetention is within Cassandra's maximum TTL.
	maxTombstoneRetention = units.Duration(3650 * units.Day)
	// minCacheSize fits several chunks.
	minCacheSize = units.MiB
)

// Validate returns an error for the first setting that is out of range.
func (s Settings) Validate() error {
	switch {
	case s.MaxSize < 1 || s.MaxSize > maxSizeLimit:
		return errors.New("pastes.max_size must be between 1 byte and 1 GiB")
	case s.Lifetime < minDuration:
		return errors.New("pastes.lifetime must be at least 1s")
	case s.MaxLifetime < minDuration || s.MaxLifetime > maxLifetimeLimit:
		return errors.New("pastes.max_lifetime must be between 1s and 36500d")
	case s.TombstoneRetention < minTombstoneRetention || s.TombstoneRetention > maxTombstoneRetention:
		return errors.New("pastes.remember must be between 1d and 3650d")
	case s.UploadTimeout < minDuration:
		return errors.New("pastes.upload_timeout must be at least 1s")
	case s.DownloadTimeout < minDuration:
		return errors.New("pastes.download_timeout must be at least 1s")
	case s.ReadsPerSecond < 1:
		return errors.New("pastes.reads_per_second must be at least 1")
	case s.CacheSize < minCacheSize:
		return errors.New("pastes.cache_size must be at least 1 MiB")
	}
	return nil
}

// CheckSize rejects a text of more than MaxSize bytes.
func (s Settings) CheckSize(size int64) error {
	if size > int64(s.MaxSize) {
		return problem.New(problem.TooLarge, "a paste is limited to %s (pastes.max_size)", s.MaxSize)
	}
	return nil
}
