package connect

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// setters lists the query options that t's scheme takes.
func (t *target) setters() map[string]func(value string) error {
	o := &t.options
	setters := map[string]func(string) error{
		"db":           into(&o.DB, setCount),
		"username":     into(&o.Username, setText),
		"password":     into(&o.Password, setText),
		"client_name":  into(&o.ClientName, setText),
		"pool_size":    into(&o.PoolSize, setCount),
		"protocol":     into(&o.Protocol, setProtocol),
		"dial_timeout": into(&o.DialTimeout, setDuration),
		"read_timeout": into(&o.ReadTimeout, setDuration),
	}
	if t.topology == sentinel || t.topology == cluster {
		setters["addr"] = t.addHost
	}
	if t.topology == sentinel {
		setters["master_name"] = into(&o.MasterName, setText)
		setters["sentinel_username"] = into(&o.SentinelUsername, setText)
		setters["sentinel_password"] = into(&o.SentinelPassword, setText)
	}
	if t.secure {
		setters["tls_ca"] = into(&t.tls.ca, setText)
		setters["tls_cert"] = into(&t.tls.cert, setText)
		setters["tls_key"] = into(&t.tls.key, setText)
		setters["tls_server_name"] = into(&t.tls.serverName, setText)
		setters["skip_verify"] = into(&t.tls.skipVerify, setBool)
	}
	return setters
}

func (t *target) setOptions(query string) error {
	setters := t.setters()
	afterPassword := false
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		name, value, paired := strings.Cut(pair, "=")
		set := setters[name]
		switch {
		case set != nil:
		case !t.secure && (strings.HasPrefix(name, "tls") || strings.HasPrefix(name, "ssl") || name == "skip_verify"):
			return errors.New("TLS options need a scheme that starts with rediss")
		case afterPassword || !paired || !plainWord.MatchString(name):
			// It may be the rest of a password that holds a bare &.
			return fmt.Errorf("an option is unknown: this scheme takes %s; %w", names(setters), errEscaping)
		default:
			return fmt.Errorf("unknown option %q: this scheme takes %s", name, names(setters))
		}
		afterPassword = afterPassword || strings.HasSuffix(name, "password")
		value, err := unescape(value)
		if err == nil {
			err = set(value)
		}
		if err != nil {
			return fmt.Errorf("option %s: %w", name, err)
		}
	}
	return nil
}

func names(setters map[string]func(string) error) string {
	return strings.Join(slices.Sorted(maps.Keys(setters)), ", ")
}

func into[T any](field *T, set func(*T, string) error) func(string) error {
	return func(value string) error { return set(field, value) }
}

func setText(field *string, value string) error {
	if value == "" {
		return errors.New("it is empty")
	}
	*field = value
	return nil
}

func setCount(field *int, value string) error {
	n, err := strconv.ParseUint(value, 10, 16)
	if err != nil {
		return errors.New("want a number from 0 to 65535")
	}
	*field = int(n)
	return nil
}

func setProtocol(field *int, value string) error {
	if value != "2" && value != "3" {
		return errors.New("want 2 or 3")
	}
	return setCount(field, value)
}

func setDuration(field *time.Duration, value string) (err error) {
	if *field, err = time.ParseDuration(value); err != nil || *field <= 0 {
		return errors.New("want a positive duration, like 5s")
	}
	return nil
}

func setBool(field *bool, value string) (err error) {
	if *field, err = strconv.ParseBool(value); err != nil {
		return errors.New("want true or false")
	}
	return nil
}
