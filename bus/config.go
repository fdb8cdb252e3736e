package bus

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/natscontext"
)

// DefaultGrid is the name of a grid that was given none.
const DefaultGrid = "default"

// ErrSettings marks a failure to connect that lies in the Config itself, so that
// trying again cannot help.
var ErrSettings = errors.New("NATS settings")

const (
	reconnectWait   = 75 * time.Millisecond
	reconnectJitter = 50 * time.Millisecond

	// A link is dead after three pings in a row go unanswered. The count only
	// advances while this process runs, so being starved of CPU does not trip it.
	pingInterval = time.Second
	missedPings  = 3

	// A write holds the connection's lock, so this also bounds how long a dead
	// link can block a publisher.
	writeTimeout = 3 * time.Second
)

// Config says how to reach NATS and which grid to use there. Programs embed it
// in their flags. The zero value means the default grid on a local server.
type Config struct {
	URL         string `name:"nats" group:"NATS" placeholder:"URL[,URL]" help:"NATS servers to connect to (default: the context's, else nats://127.0.0.1:4222)."`
	Grid        string `name:"grid" group:"NATS" placeholder:"NAME" default:"default" help:"Name of the grid; several can share a NATS system (default: ${default})."`
	Context     string `name:"nats-context" group:"NATS" placeholder:"NAME" help:"Take NATS settings from this context of the nats CLI. Flags override it."`
	Creds       string `name:"creds" group:"NATS" placeholder:"FILE" help:"NATS credentials file."`
	NKey        string `name:"nkey" group:"NATS" placeholder:"FILE" help:"File that holds a NATS nkey seed."`
	User        string `name:"user" group:"NATS" placeholder:"NAME" help:"NATS user."`
	Password    string `name:"password" group:"NATS" placeholder:"SECRET" help:"Password of the NATS user. Prefer the environment variable: others can see flags."`
	Token       string `name:"token" group:"NATS" placeholder:"SECRET" help:"NATS token. Prefer the environment variable: others can see flags."`
	TLSCert     string `name:"tls-cert" group:"NATS" placeholder:"FILE" help:"Client certificate to show to NATS."`
	TLSKey      string `name:"tls-key" group:"NATS" placeholder:"FILE" help:"Private key of --tls-cert."`
	TLSCA       string `name:"tls-ca" group:"NATS" placeholder:"FILE" help:"Authorities to trust for the NATS servers' certificates, instead of the system's."`
	JSDomain    string `name:"js-domain" group:"NATS" placeholder:"NAME" help:"JetStream domain that holds the grid's log."`
	JSAPIPrefix string `name:"js-api-prefix" group:"NATS" placeholder:"SUBJECT" help:"Subject under which this account has imported the JetStream API of the account that holds the log."`
	InboxPrefix string `name:"inbox-prefix" group:"NATS" placeholder:"PREFIX" help:"Prefix of reply subjects, for NATS users who may not subscribe to _INBOX."`

	// Options are applied to every connection, after the settings above.
	Options []nats.Option `kong:"-"`
}

// Subjects returns the subjects of the configured grid.
func (c *Config) Subjects() (Subjects, error) {
	return NewSubjects(cmp.Or(c.Grid, DefaultGrid))
}

// API returns where JetStream answers. A context has its say only after Connect.
func (c *Config) API() API { return API{Domain: c.JSDomain, Prefix: c.JSAPIPrefix} }

// Connect opens a connection that shows as name in NATS monitoring.
//
// The first attempt must succeed; after that the connection reconnects for
// ever. Publishing fails while it is down, because a message replayed after an
// outage would act on a world that has moved on. Errors hold no secrets, and
// match ErrSettings if no server was tried.
//
// If JSDomain and JSAPIPrefix are both empty, Connect fills them in from the context.
func (c *Config) Connect(name string, extra ...nats.Option) (*nats.Conn, error) {
	return c.ConnectWith(c.Secrets(), name, extra...)
}

// ConnectWith is like Connect, for connections that share their secrets.
func (c *Config) ConnectWith(secrets *Secrets, name string, extra ...nats.Option) (*nats.Conn, error) {
	flags, err := c.flagOptions()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrSettings, err)
	}
	useURL := func(o *nats.Options) error {
		if c.URL != "" {
			o.Servers = strings.FieldsFunc(c.URL, func(r rune) bool { return r == ',' || r == ' ' })
		}
		return nil
	}
	// Only the finished options tell which servers apply: a context may name them.
	var hosts []string
	checkServers := func(o *nats.Options) (err error) {
		hosts, err = hostsOf(o.Servers)
		return err
	}
	nc, err := c.dial(slices.Concat(linkOptions(name), secrets.options(), flags, c.Options, []nats.Option{useURL}, extra, []nats.Option{checkServers}))
	switch {
	case err == nil:
		return nc, nil
	case hosts == nil:
		return nil, fmt.Errorf("%w: %w", ErrSettings, err)
	default:
		return nil, fmt.Errorf("cannot connect to NATS at %s: %w; %s", strings.Join(hosts, ", "), err,
			cmp.Or(c.blameNewline(err), Remedy(err), "start a server (nats-server -js, or pushgrid-embedded --nodes 0) or name a running one with --nats"))
	}
}

// blameNewline names the likely cause of a refused login, if a secret ends as a file written by echo does.
func (c *Config) blameNewline(err error) string {
	for _, secret := range []struct{ flag, value string }{{"--user", c.User}, {"--password", c.Password}, {"--token", c.Token}} {
		if errors.Is(err, nats.ErrAuthorization) && strings.TrimRight(secret.value, "\r\n") != secret.value {
			return "the value of " + secret.flag + " ends in a newline, which is the likely cause"
		}
	}
	return ""
}

func (c *Config) dial(options []nats.Option) (*nats.Conn, error) {
	if c.Context == "" {
		return nats.Connect(nats.DefaultURL, options...)
	}
	nc, settings, err := natscontext.Connect(c.Context, options...)
	if named := (API{settings.JSDomain, settings.JSAPIPrefix}); c.API() == (API{}) && named != (API{}) {
		c.JSDomain, c.JSAPIPrefix = named.Domain, named.Prefix
	}
	return nc, err
}

func linkOptions(name string) []nats.Option {
	return []nats.Option{
		nats.Name(name),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(), // a restarting server may not know its users yet
		nats.ReconnectWait(reconnectWait),
		nats.ReconnectJitter(reconnectJitter, reconnectJitter),
		nats.ReconnectBufSize(-1),
		nats.PingInterval(pingInterval),
		nats.MaxPingsOutstanding(missedPings),
		nats.FlusherTimeout(writeTimeout),
		nats.ReconnectOnFlusherError(),
		nats.LameDuckModeHandler(leaveLameDuck),
	}
}

// leaveLameDuck moves to another server while the old one can still take what
// is buffered. With nowhere to go, it is better to stay until the end.
func leaveLameDuck(nc *nats.Conn) {
	if len(nc.Servers()) > 1 {
		_ = nc.ForceReconnect() // fails only once the connection is closed
	}
}

func (c *Config) flagOptions() ([]nats.Option, error) {
	switch {
	case c.Password != "" && c.User == "":
		return nil, errors.New("--password needs --user")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return nil, errors.New("--tls-cert and --tls-key must be given together")
	case c.Creds != "" && c.NKey != "":
		return nil, errors.New("give either --creds or --nkey, not both")
	case c.InboxPrefix != "" && !SafeReply(c.InboxPrefix+".x"):
		return nil, fmt.Errorf("--inbox-prefix %q must be a subject without wildcards, outside %s and $", c.InboxPrefix, root)
	}
	var options []nats.Option
	for _, flag := range []struct {
		value  string
		option nats.Option
	}{
		{c.User, nats.UserInfo(c.User, c.Password)},
		{c.Token, nats.Token(c.Token)},
		{c.InboxPrefix, nats.CustomInboxPrefix(c.InboxPrefix)},
	} {
		if flag.value != "" {
			options = append(options, flag.option)
		}
	}
	return options, nil
}

// hostsOf returns the part of each server's URL that is safe to show. It
// refuses malformed URLs itself because the parser's errors quote them.
func hostsOf(servers []string) ([]string, error) {
	if len(servers) == 0 {
		servers = []string{nats.DefaultURL}
	}
	hosts := make([]string, len(servers))
	for i, server := range servers {
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		u, err := url.Parse(server)
		if err != nil || u.Host == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return nil, fmt.Errorf("server URL %d is malformed: write nats://HOST:PORT, and percent-encode any punctuation in a password", i+1)
		}
		hosts[i] = u.Host
	}
	return hosts, nil
}

// Remedy says what to do about a failure to connect. It is empty if no server answered.
func Remedy(err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked):
		return "give valid credentials with --creds, --nkey, --user and --password, --token or --nats-context"
	case untrusted, errors.Is(err, nats.ErrTLS), errors.Is(err, nats.ErrSecureConnWanted):
		return "check --tls-ca, --tls-cert and --tls-key against the server's TLS settings"
	case unresolved:
		return "check the host name in --nats"
	case errors.Is(err, nats.ErrMaxConnectionsExceeded), errors.Is(err, nats.ErrMaxAccountConnectionsExceeded):
		return "raise max_connections of the NATS server or account: a node takes several, and a client one"
	}
	return ""
}
