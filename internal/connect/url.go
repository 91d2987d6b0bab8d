package connect

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

type topology int

const (
	single topology = iota
	socket
	sentinel
	cluster
)

type scheme struct {
	topology topology
	secure   bool
}

var schemes = map[string]scheme{
	"redis":           {single, false},
	"rediss":          {single, true},
	"redis+sentinel":  {sentinel, false},
	"rediss+sentinel": {sentinel, true},
	"redis+cluster":   {cluster, false},
	"rediss+cluster":  {cluster, true},
	"unix":            {socket, false},
	"redis+unix":      {socket, false},
}

const (
	schemeList   = "redis://, redis+sentinel://, redis+cluster://, one of those with rediss for TLS, or unix://"
	sentinelForm = "redis+sentinel://HOST:26379,HOST:26379/PRIMARY_NAME"
)

var (
	plainWord = regexp.MustCompile(`^[A-Za-z][A-Za-z+_-]{0,31}$`)
	hostName  = regexp.MustCompile(`^[\w.-]{1,253}$`)
	// strayLogin finds a login or an option that a wrong separator left in a name.
	strayLogin = regexp.MustCompile(`(?is):.*@|(pass|pwd|user)\w*=`)

	errEscaping = errors.New("in a user name or password, write / as %2F, ? as %3F, # as %23, @ as %40, & as %26 and % as %25")
)

// target is what a URL says.
type target struct {
	scheme
	options redis.UniversalOptions
	tls     tlsSettings
}

// parse reads a URL. In a mistyped one any part may be a piece of the
// password, so its errors say which part is wrong without quoting it. net/url
// is of no use here: it quotes its input, and refuses a list of hosts.
func parse(raw string) (*target, error) {
	name, rest, found := strings.Cut(strings.TrimSpace(raw), "://")
	kind, known := schemes[strings.ToLower(name)]
	switch {
	case found && !known && plainWord.MatchString(name):
		return nil, fmt.Errorf("unknown scheme %q: use %s", name, schemeList)
	case !found || !known:
		return nil, errors.New("it must start with " + schemeList)
	}
	t := &target{scheme: kind}

	authority, tail := rest, ""
	if end := strings.IndexAny(rest, "/?"); end >= 0 {
		authority, tail = rest[:end], rest[end:]
	}
	// A password with a bare / or ? ends the authority early and leaves its @ behind.
	if strings.Contains(rest, "#") || (authority != "" && strings.Contains(tail, "@")) {
		return nil, fmt.Errorf("a # or @ is out of place: %w", errEscaping)
	}
	at := strings.LastIndexByte(authority, '@')
	if err := t.setLogin(authority[:max(at, 0)]); err != nil {
		return nil, err
	}
	path, query, _ := strings.Cut(tail, "?")
	setPlace := t.setServers
	if t.topology == socket {
		setPlace = t.setSocket
	}
	if err := setPlace(authority[at+1:], path); err != nil {
		return nil, err
	}
	if err := t.setOptions(query); err != nil {
		return nil, err
	}
	switch {
	case slices.ContainsFunc(t.printed(), strayLogin.MatchString):
		return nil, errors.New("a login is out of place: write USER:PASSWORD@ before the host or socket, ? before the first option and & before each other")
	case t.topology == sentinel && t.options.MasterName == "":
		return nil, errors.New("it does not name the primary: write " + sentinelForm)
	case t.topology == cluster && t.options.DB != 0:
		return nil, errors.New("a cluster is used with only database 0: give a key prefix to share it")
	}
	return t, nil
}

// printed returns the parts that other messages may quote.
func (t *target) printed() []string {
	o := &t.options
	return append([]string{o.MasterName, o.ClientName, t.tls.ca, t.tls.cert, t.tls.key, t.tls.serverName}, o.Addrs...)
}

func (t *target) setLogin(login string) (err error) {
	user, password, paired := strings.Cut(login, ":")
	if !paired {
		// Like redis-cli, take a lone word for the password.
		user, password = "", user
	}
	if t.options.Username, err = unescape(user); err != nil {
		return err
	}
	t.options.Password, err = unescape(password)
	return err
}

func (t *target) setSocket(host, path string) error {
	if host != "" || len(path) < 2 {
		return errors.New("a socket needs an absolute path, as in unix:///run/redis/redis.sock")
	}
	path, err := unescape(path)
	t.options.Addrs = []string{path}
	return err
}

func (t *target) setServers(hosts, path string) error {
	for host := range strings.SplitSeq(hosts, ",") {
		if err := t.addHost(host); err != nil {
			return err
		}
	}
	if t.topology == single && len(t.options.Addrs) > 1 {
		return errors.New("several hosts need redis+cluster:// or redis+sentinel://")
	}
	db := strings.Trim(path, "/")
	if t.topology == sentinel {
		name, rest, _ := strings.Cut(db, "/")
		var err error
		if t.options.MasterName, err = unescape(name); err != nil {
			return err
		}
		db = rest
	}
	if db != "" && setCount(&t.options.DB, db) != nil {
		return errors.New("the path must end in a database number, like /0")
	}
	return nil
}

func (t *target) addHost(addr string) error {
	port := "6379"
	if t.topology == sentinel {
		port = "26379"
	}
	if !strings.Contains(addr, ":") || strings.HasSuffix(addr, "]") {
		addr += ":" + port
	}
	host, port, err := net.SplitHostPort(strings.Replace(addr, "%25", "%", 1))
	if err != nil {
		return errors.New("the address must be HOST:PORT, with an IPv6 host in brackets and a login ended by @")
	}
	if _, err := netip.ParseAddr(host); err != nil && !hostName.MatchString(host) {
		return errors.New("the host is missing or malformed: write redis://[USER:PASSWORD@]HOST[:PORT]")
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return errors.New("the port must be a number from 1 to 65535, and a login must be ended by @")
	}
	t.options.Addrs = append(t.options.Addrs, net.JoinHostPort(host, port))
	return nil
}

// unescape leaves a + alone, since generated passwords are full of them.
func unescape(s string) (string, error) {
	s, err := url.PathUnescape(s)
	if err != nil {
		return "", fmt.Errorf("a %% is not followed by two hex digits: %w", errEscaping)
	}
	return s, nil
}
