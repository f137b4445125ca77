package blocklist

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"terse/shard"
)

func formatClusteringKey(rowIndex int) string { return fmt.Sprintf("%04d", rowIndex) }

// uploadHosts stores hosts, sorted and without duplicates, under a new upload ID.
func (b *Blocklist) uploadHosts(ctx context.Context, name string, hosts []string) (storedList, error) {
	slices.Sort(hosts)
	hosts = slices.Compact(slices.Clone(hosts)) // a retry passes the same slice again
	if len(hosts) > MaxHosts {
		return storedList{}, errTooManyHosts
	}
	list := storedList{
		List:     List{Name: name, Hosts: len(hosts), UpdatedAt: time.Now().UTC().Truncate(time.Millisecond)},
		UploadID: rand.Text(),
	}
	var rows []shard.Row
	for chunk := range slices.Chunk(hosts, hostsPerRow) {
		rows = append(rows, shard.Row{
			Key:           list.getStoreKey(),
			ClusteringKey: formatClusteringKey(len(rows)),
			Value:         []byte(strings.Join(chunk, "\n")),
		})
	}
	for batch := range slices.Chunk(rows, rowsPerStoreCall) {
		if err := b.store.Insert(ctx, batch...); err != nil {
			return list, err
		}
	}
	return list, nil
}

func (b *Blocklist) readHosts(ctx context.Context, list storedList) ([]string, error) {
	hosts := make([]string, 0, list.Hosts)
	for row, err := range shard.IterateRows(ctx, b.store, list.getStoreKey(), shard.Span{Limit: rowsPerStoreCall}) {
		if err != nil {
			return nil, err
		}
		hosts = slices.AppendSeq(hosts, strings.SplitSeq(string(row.Value), "\n"))
	}
	if len(hosts) != list.Hosts {
		return nil, fmt.Errorf("%w: the list %s was replaced while it was read: found %d of %d hosts",
			shard.ErrUnavailable, list.Name, len(hosts), list.Hosts)
	}
	return hosts, nil
}

// deleteUpload deletes the rows of list. It ignores a failure, which only wastes storage.
func (b *Blocklist) deleteUpload(ctx context.Context, list storedList) {
	var clusteringKeys []string
	for rowIndex := 0; rowIndex*hostsPerRow < list.Hosts; rowIndex++ {
		clusteringKeys = append(clusteringKeys, formatClusteringKey(rowIndex))
	}
	if len(clusteringKeys) > 0 {
		_ = b.store.Delete(ctx, list.getStoreKey(), clusteringKeys...)
	}
}
