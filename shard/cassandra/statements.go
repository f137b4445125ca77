package cassandra

// statements are the CQL statements of one keyspace. The column "sub" is the clustering key.
type statements struct {
	get                              string
	insertFirstVersion               string // version 1 without a TTL, which binds fewer values
	insert                           string
	updateIfVersion                  string
	updateIfVersionAndExpiry         string
	delete                           string
	ranges                           map[rangeShape]string
	keysAtToken, scanKey, scanTokens string
}

type rangeShape struct{ bounded, reverse bool }

func newStatements(keyspace string) statements {
	const (
		selectRows = `SELECT sub, value, version, TTL(value), expires FROM $keyspace.rows WHERE key = ? `
		scanRows   = `SELECT token(key), key, sub, value, version, TTL(value), expires FROM $keyspace.rows WHERE `
		whereRow   = ` WHERE key = ? AND sub = ?`
		setRow     = ` SET value = ?, version = ?, expires = ?` + whereRow
	)
	expand := func(statement string) string { return expandKeyspace(keyspace, statement) }
	return statements{
		get:                expand(selectRows + `AND sub = ?`),
		insertFirstVersion: expand(`UPDATE $keyspace.rows USING TIMESTAMP 1 SET value = ?, version = 1` + whereRow),
		insert:             expand(`UPDATE $keyspace.rows USING TIMESTAMP ? AND TTL ?` + setRow),
		updateIfVersion:    expand(`UPDATE $keyspace.rows USING TTL ?` + setRow + ` IF version = ?`),
		updateIfVersionAndExpiry: expand(`UPDATE $keyspace.rows USING TTL ?` + setRow +
			` IF version = ? AND expires = ?`),
		delete: expand(`DELETE FROM $keyspace.rows USING TIMESTAMP ` + deleteTimestamp +
			` WHERE key = ? AND sub IN ?`),
		ranges: map[rangeShape]string{
			{}:                             expand(selectRows + `AND sub >= ?`),
			{bounded: true}:                expand(selectRows + `AND sub >= ? AND sub < ?`),
			{reverse: true}:                expand(selectRows + `AND sub >= ? ORDER BY sub DESC`),
			{bounded: true, reverse: true}: expand(selectRows + `AND sub >= ? AND sub < ? ORDER BY sub DESC`),
		},
		keysAtToken: expand(`SELECT DISTINCT key FROM $keyspace.rows WHERE token(key) = ?`),
		scanKey:     expand(scanRows + `key = ? AND sub >= ?`),
		scanTokens:  expand(scanRows + `token(key) > ? AND token(key) <= ?`),
	}
}
