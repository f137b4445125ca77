package linkfile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terse/internal/linkfile"
	"terse/internal/testutil"
)

// A readerCase pairs a file with the prefix of each line that describeFile returns for it.
type readerCase struct {
	name, text string
	options    linkfile.Options
	expected   []string
}

func runReaderCases(t *testing.T, cases []readerCase) {
	for _, test := range cases {
		t.Run(test.name, func(t *testing.T) {
			// The newline lets an expected line that ends in one match exactly.
			actual := describeFile(test.text, test.options)
			matches := func(line, prefix string) bool { return strings.HasPrefix(line+"\n", prefix) }
			if !slices.EqualFunc(actual, test.expected, matches) {
				t.Error(cmp.Diff(test.expected, actual))
			}
		})
	}
}

func withColumns(columns ...string) linkfile.Options { return linkfile.Options{Columns: columns} }

func TestReaderMapsColumns(t *testing.T) {
	runReaderCases(t, []readerCase{{
		name:     "source outside a layout",
		text:     "phone,url,source\n1,u,sms\n",
		expected: []string{"2: / u\n"},
	}, {
		name:     "source and target beside other headings",
		text:     "phone,target,source\n1,u,sms\n",
		expected: []string{"2: / u\n"},
	}, {
		name:     "only source and target",
		text:     "source,target\n/a,u\n",
		expected: []string{"2: /a u\n"},
	}, {
		name:     "code and address outside a layout",
		text:     "code,address,url\n302,High St,u\n",
		expected: []string{"2: / u\n"},
	}, {
		name:     "explicit columns",
		text:     "Code,Goes to,Active,slug\nk,u,no,other\n",
		options:  withColumns("key=code", "url=goes to", "enabled=Active"),
		expected: []string{"2: /k u disabled\n"},
	}, {
		name:     "unknown field",
		text:     "url\nu\n",
		options:  withColumns("kye=url"),
		expected: []string{`stopped: --column "kye=url" is not FIELD=HEADING; the fields are key,`},
	}, {
		name:     "missing heading",
		text:     "url\nu\n",
		options:  withColumns("password=Kennwort"),
		expected: []string{`stopped: line 1: --column or --ignore-column names "Kennwort"`},
	}, {
		name:     "one field twice",
		text:     "url,a,b\n",
		options:  withColumns("key=a", "key=b"),
		expected: []string{"stopped: --column key=a and --column key=b set the same field"},
	}, {
		name:     "columns of JSON Lines",
		text:     `{"url":"u"}`,
		options:  withColumns("key=a"),
		expected: []string{"stopped: --column and --ignore-column apply to tables"},
	}, {
		name:     "clicks that are not a number",
		text:     "url,clicks,maxClicks\nu,n/a,\nu,-,\nu,,none\n",
		expected: []string{`2: clicks: "n/a" is not a whole number`, `3: clicks: "-"`, "4: / u\n"},
	}, {
		name:     "clicks in JSON Lines",
		text:     `{"url":"u","clicks":"n/a"}` + "\n" + `{"url":"u","clicks":null}`,
		expected: []string{`1: clicks: "n/a" is not a whole number`, "2: / u\n"},
	}})
}

func TestReaderKeepsRestrictions(t *testing.T) {
	runReaderCases(t, []readerCase{{
		name:     "start time",
		text:     "url,valid_since,disabled\nu,2999-01-01,\nu,2020-01-01,\nu,2999-01-01,true\n",
		expected: []string{`2: valid_since: "2999-01-01" is in the future`, "3: / u\n", "4: / u disabled"},
	}, {
		name: "JSON Lines",
		text: `{"url":"u","startsAt":"2999-01-01T00:00:00+01:00"}
			{"url":"u","validSince":"2999-01-01"}
			{"url":"u","hasRedirectRules":true}
			{"url":"u","softDeleted":true}
			{"url":"u","startsAt":null,"hasRedirectRules":null}`,
		expected: []string{"1: startsAt:", "2: validSince:", "3: hasRedirectRules:", "4: / u disabled", "5: / u\n"},
	}, {
		name:     "Kutt password hash",
		text:     "address,target,password,banned,banned_by_id\na,u,$2a$12$x,f,\nb,u,,t,7\n",
		expected: []string{"2: password holds a hash", "3: /b u disabled"},
	}, {
		name: "WordPress",
		text: "source,target,regex,code,type,status\n/a.*,u,1,301,url,\n/b,u,0,301,pass,\n" +
			"/c,u,0,301,url,disabled\n",
		expected: []string{"2: regex:", `3: type: "pass"`, "4: /c u disabled"},
	}, {
		name:     "flags saved as decimals",
		text:     "url,is_disabled\nu,1.0\nu,0.0\n",
		expected: []string{"2: / u disabled", "3: / u\n"},
	}, {
		name:     "lifetime in seconds",
		text:     "url,expires\nu,86400\n",
		expected: []string{`2: expires: "86400" is not a date`},
	}, {
		name:     "second heading for one restriction",
		text:     "url,disabled,banned\nu,false,NULL\nu,false,true\n",
		expected: []string{"2: / u\n", `stopped: line 3: the column "banned" may restrict access`},
	}, {
		name:     "ignored by flag",
		text:     "url,locked\nu,1\n",
		options:  linkfile.Options{IgnoredColumns: []string{"Locked"}},
		expected: []string{"2: / u\n"},
	}})
}

func TestReaderStopsAtUnmappedRestriction(t *testing.T) {
	for heading, expectStop := range map[string]bool{
		"status": true, "isActive": true, "link_password": true, "TTL": true, "expire_in": true, "Click limit": true,
		"deleted_at": true, "is_private": true, "One-time": true, "Start date": true,
		"author": false, "Last accessed": false, "banner": false, "recipient": false, "ip": false, "Archived": false,
	} {
		actual := describeFile("url,"+heading+"\nu,0\n", linkfile.Options{})
		if strings.Contains(actual[0], "may restrict access") != expectStop {
			t.Errorf("heading %q gave %q, expected stop = %t", heading, actual, expectStop)
		}
	}
}

func TestReaderWithoutHeader(t *testing.T) {
	const ambiguous = "https://example.com/a,b\nhttps://example.com/c,d\n"
	runReaderCases(t, []readerCase{{
		name:     "URL, key and title",
		text:     "https://example.com/a;k;Menu, wine\nhttps://example.com/b,c;l",
		expected: []string{`1: /k https://example.com/a "Menu, wine"`, "2: /l https://example.com/b,c\n"},
	}, {
		name:     "title line, and a key with a dot",
		text:     "Links\nhttps://example.com/a,k.pdf,Menu\n",
		expected: []string{`1: "Links" is not a URL`, `2: /k.pdf https://example.com/a "Menu"`},
	}, {
		name:     "lists of names",
		text:     "https://example.com\nhttps://example.com/Paris,Texas,USA\nhttps://example.com/?q=a,b,C\n",
		expected: []string{"1: / ", "2: / https://example.com/Paris,Texas,USA", "3: / https://example.com/?q=a,b,C"},
	}, {
		name:     "ambiguous",
		text:     ambiguous,
		expected: []string{`stopped: line 1, "https://example.com/a,b", may be one URL`},
	}, {
		name:     "chosen list",
		text:     ambiguous,
		options:  linkfile.Options{Headerless: linkfile.URLList},
		expected: []string{"1: / https://example.com/a,b\n", "2: / https://example.com/c,d\n"},
	}, {
		name:     "chosen table",
		text:     ambiguous,
		options:  linkfile.Options{Headerless: linkfile.URLKeyTitle},
		expected: []string{"1: /b https://example.com/a\n", "2: /d https://example.com/c\n"},
	}, {
		name: "URLs that all contain commas",
		text: "https://example.com/@48.1,11.5,15z\nhttps://example.com/?ids=1,2,3\nhttps://example.com/Bath,_Maine\n",
		expected: []string{
			"1: / https://example.com/@48.1,11.5,15z\n", "2: / https://example.com/?ids=1,2,3\n",
			"3: / https://example.com/Bath,_Maine\n",
		},
	}, {
		name:     "row in a list",
		text:     "https://example.com\nhttps://example.com/a,k,Menu\n\"https://example.com/a,k,Menu\"\n",
		expected: []string{"1: / ", `2: "https://example.com/a,k,Menu" looks`, "3: / https://example.com/a,k,Menu\n"},
	}, {
		name:     "row under one heading",
		text:     "url\nhttps://example.com/a,k,Menu\n",
		expected: []string{`2: "https://example.com/a,k,Menu" looks like`},
	}})
}

func TestRejectsFileKeepsRestrictions(t *testing.T) {
	cases := []readerCase{{
		name:     "explicit columns",
		text:     "url,Gesperrt,state\nu,1,CA\n",
		options:  linkfile.Options{Columns: []string{"disabled=Gesperrt"}, IgnoredColumns: []string{"state"}},
		expected: []string{"2: / u disabled"},
	}, {
		name:     "layout",
		text:     "address,target,expire_in\nk,u,2020-01-01\n",
		expected: []string{"2: /k u until 2020-01-01"},
	}, {
		name:     "secret key",
		text:     "short_url,long_url,secret_key\nk,u,s\n",
		expected: []string{"2: secret_key is set"},
	}, {
		name:     "truncated row",
		text:     "key,url,password\na,u\nb,u",
		expected: []string{"2: /a u", "3: the row has only"},
	}, {
		name:     "row in a list",
		text:     "https://example.com\nhttps://example.com/a,k,Menu\n",
		expected: []string{"2: / https://example.com\n", "3: the row has 5 cells"},
	}, {
		name:     "start time",
		text:     `{"url":"u","startsAt":"2999-01-01"}`,
		expected: []string{"1: startsAt:"},
	}}
	for _, test := range cases {
		test.text = rejectAllRows(t, test.text, test.options)
		withoutFlags := test
		withoutFlags.options = linkfile.Options{}
		runReaderCases(t, []readerCase{test, withoutFlags})
	}
}

func rejectAllRows(t *testing.T, text string, options linkfile.Options) string {
	reader, err := linkfile.NewReader(strings.NewReader(text), options)
	testutil.RequireNoError(t, err)
	var output strings.Builder
	rejects, err := reader.Rejects(&output)
	testutil.RequireNoError(t, err)
	for row, err := reader.Next(); err == nil; row, err = reader.Next() {
		testutil.RequireNoError(t, rejects.Write(row, `a "reason", given`))
	}
	return output.String()
}

func FuzzReaderWithColumnOverride(f *testing.F) {
	f.Add("url,a\nu,1\n", "disabled=a")
	f.Add("importLine,importError,url,password=a,ignore=b\n1,x,u,p,q\n", "key=b")
	f.Add("https://example.com/a,k,Menu\n", "")
	f.Fuzz(func(t *testing.T, text, column string) {
		options := withColumns(strings.Fields(column)...)
		if _, err := linkfile.NewReader(strings.NewReader(text), options); err == nil {
			describeFile(rejectAllRows(t, text, options), options)
		}
	})
}
