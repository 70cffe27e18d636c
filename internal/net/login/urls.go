package login

import (
	"errors"
	"net/url"
	"strings"

	natsgo "github.com/nats-io/nats.go"
)

// Servers are the URLs of one server, or of a cluster's. They print without their credentials.
type Servers []*url.URL

// ErrBadURL quotes nothing, since any part of a bad URL may be a password.
var ErrBadURL = errors.New("the URL is not of the form nats://USER:PASSWORD@HOST:PORT, with commas between several; in a password, write any of / ? # % as %2F %3F %23 %25")

// ParseServers reads URLs with commas between them. A comma that is followed by
// a URL's first @, with no :// between, is part of its password.
func ParseServers(list string) (all Servers, err error) {
	for more := true; more; {
		var address string
		address, list, more = cutURL(list)
		if !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		u, err := url.Parse(address)
		if err != nil || u.Hostname() == "" || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" && !strings.HasPrefix(u.Scheme, "ws") {
			return nil, ErrBadURL
		}
		all = append(all, u)
	}
	return all, nil
}

func cutURL(list string) (first, rest string, more bool) {
	from := 0 // where a comma can end the first URL
	if at := strings.IndexByte(list, '@'); at >= 0 {
		if scheme := strings.LastIndex(list[:at], "://"); scheme < 0 || !strings.Contains(list[:scheme], ",") {
			from = at
		}
	}
	first, rest, more = strings.Cut(list[from:], ",")
	rest = strings.TrimSpace(rest)
	return strings.TrimSpace(list[:from] + first), rest, more && rest != ""
}

func (s Servers) String() string {
	hosts := make([]string, len(s))
	for i, u := range s {
		hosts[i] = u.Host
	}
	return strings.Join(hosts, ",")
}

// Connect connects to any of the servers. The NATS library's own way would split a password at a comma.
func (s Servers) Connect(options ...natsgo.Option) (*natsgo.Conn, error) {
	return natsgo.Connect("", append(options, func(o *natsgo.Options) error {
		for _, u := range s {
			o.Servers = append(o.Servers, u.String())
		}
		return nil
	})...)
}
