package visitor

import (
	"fmt"
	"hash/maphash"
	"net/netip"
	"os"

	"github.com/oschwald/maxminddb-golang/v2"
)

// A Country is a two-letter code, as a number. Zero is unknown.
type Country uint16

const (
	letterCount  = 26
	lowerCaseBit = 0x20
	// CountryCount is the number of possible values.
	CountryCount = 1 + letterCount*letterCount
)

// ParseCountry reads an ISO 3166 code in either case. Anything else is unknown,
// as are XX and ZZ, which proxies send when they cannot tell.
func ParseCountry(code []byte) Country {
	if len(code) != 2 {
		return 0
	}
	first := code[0] | lowerCaseBit - 'a'
	second := code[1] | lowerCaseBit - 'a'
	isPlaceholder := first == second && (first == 'x'-'a' || first == 'z'-'a')
	if first >= letterCount || second >= letterCount || isPlaceholder {
		return 0
	}
	return 1 + Country(first)*letterCount + Country(second)
}

func (c Country) String() string {
	if c == 0 || c >= CountryCount {
		return Unknown
	}
	return string([]byte{'A' + byte((c-1)/letterCount), 'A' + byte((c-1)%letterCount)})
}

// A GeoIPDatabase finds the country of an address in a MaxMind-format file.
type GeoIPDatabase struct {
	reader  *maxminddb.Reader
	seed    maphash.Seed
	records hashCache // by the record's offset in the file
}

// OpenGeoIPDatabase reads the whole file into memory. With mmap, a redirect
// could block on the disk, and overwriting the file would crash the node.
func OpenGeoIPDatabase(path string) (*GeoIPDatabase, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	reader, err := maxminddb.OpenBytes(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &GeoIPDatabase{reader: reader, seed: maphash.MakeSeed()}, nil
}

// LookupCountry returns the country of ip.
func (d *GeoIPDatabase) LookupCountry(ip netip.Addr) Country {
	if !ip.IsValid() {
		return 0
	}
	record := d.reader.Lookup(ip.Unmap())
	if !record.Found() {
		return 0
	}
	hash := maphash.Comparable(d.seed, record.Offset())
	if country, ok := d.records.get(hash); ok {
		return Country(country)
	}
	var code string
	var country Country
	if record.DecodePath(&code, "country", "iso_code") == nil {
		country = ParseCountry([]byte(code))
	}
	d.records.put(hash, uint16(country))
	return country
}
