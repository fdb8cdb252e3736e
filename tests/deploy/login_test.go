package deploy

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// login is one way into NATS.
type login struct {
	// server is the configuration that demands it, and env the settings that satisfy it.
	server string
	env    []string
	secret string
}

func TestProgramsLogInAndKeepTheirSecrets(t *testing.T) {
	for name, prepare := range map[string]func(t *testing.T, dir string) login{
		"token": withToken, "nkey": withNKey, "creds": withCreds, "mutual TLS": withCertificate,
		"context": withContext, "domain and inbox prefix": withDomainAndPrefix,
	} {
		t.Run(name, func(t *testing.T) {
			l, redisSecret := prepare(t, t.TempDir()), rand.Text()
			servers := startNATS(t, rig.NATSConfig{Extra: l.server})
			nodes := startNodes(t, rig.GridConfig{
				NATS: servers.Addrs(), Env: append(l.env, "PUSHGRID_RESP_PASSWORD="+redisSecret), Flags: []string{"--log-level=debug"},
			}, "a", "b")
			stranger := []string{"PUSHGRID_NATS=" + servers.URL()}
			code, out := run(t, stranger, rig.CLIProgram, "count")
			require.NotZero(t, code, "the server demands nothing: %s", out)

			env := slices.Concat(stranger, l.env)
			pushgrid(t, env, "put", key, value)
			assert.Contains(t, pushgrid(t, env, "get", key), value)

			shown := map[string]string{
				"pushgrid status":  pushgrid(t, env, "status", "--json"),
				"pushgrid history": pushgrid(t, env, "history", "--json"),
				"pushgrid --help":  pushgrid(t, env, "--help"),
			}
			_, shown["pushgrid-node --help"] = run(t, env, rig.NodeProgram, "--help")
			for _, path := range []string{"/status", "/metrics", "/page/overview"} {
				page, err := nodes[0].Get(bounded(t), path)
				require.NoError(t, err)
				shown[path] = string(page)
			}
			require.NoError(t, nodes[0].Stop(bounded(t)))
			shown["the node's output"] = nodes[0].Logs()
			shown["the log"] = contentsOf(t, servers.Servers[0].StoreDir)
			require.Contains(t, shown["the log"], `"JOIN"`)
			for place, text := range shown {
				assert.False(t, strings.Contains(text, l.secret), "the NATS secret is in %s", place)
				assert.False(t, strings.Contains(text, redisSecret), "the Redis password is in %s", place)
			}
		})
	}
}

func TestARefusedSecretIsNotRepeated(t *testing.T) {
	servers := startNATS(t, rig.NATSConfig{Extra: withToken(t, "").server})
	addr, secret := servers.Addrs()[0], rand.Text()
	for _, flags := range [][]string{
		{"--nats=" + addr, "--token=" + secret},
		{"--nats=" + addr, "--user=someone", "--password=" + secret},
		{"--nats=nats://someone:" + secret + "@" + addr},
		{"--nats=" + addr, "--creds=" + secret},
		{"--nats=" + addr, "--nkey=" + secret},
	} {
		code, out := run(t, nil, rig.CLIProgram, append(flags, "count")...)
		assert.NotZero(t, code)
		assert.NotContains(t, out, secret)
		assert.NotContains(t, failingNode(t, nil, flags...), secret)
	}
}

func TestProgramsLookOnlyInTheDomainTheyAreGiven(t *testing.T) {
	servers := startNATS(t, rig.NATSConfig{Extra: "jetstream {domain: hub}"})
	env := []string{"PUSHGRID_NATS=" + servers.URL(), "PUSHGRID_JS_DOMAIN=edge"}
	code, out := run(t, env, rig.CLIProgram, "history")
	assert.NotZero(t, code)
	assert.Contains(t, out, `in domain "edge"`)
	assert.Contains(t, failingNode(t, env), `in domain "edge"`)
}

// failingNode runs a node that must refuse to start, and returns what it wrote.
func failingNode(t *testing.T, env []string, flags ...string) string {
	code, out := run(t, env, rig.NodeProgram, append(flags, "--resp=127.0.0.1:0", "--http=127.0.0.1:0", "--lock-dir="+t.TempDir())...)
	assert.NotZero(t, code)
	return out
}

// contentsOf returns the messages in a JetStream store, as they are on disk.
func contentsOf(t *testing.T, dir string) string {
	var all strings.Builder
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		// The files of a consumer may vanish meanwhile, but not the stream's blocks.
		if err != nil || filepath.Ext(entry.Name()) != ".blk" {
			return nil
		}
		data, err := os.ReadFile(path)
		all.Write(data)
		return err
	}))
	return all.String()
}

func withToken(*testing.T, string) login {
	token := rand.Text()
	return login{server: fmt.Sprintf("authorization {token: %q}", token), env: []string{"PUSHGRID_TOKEN=" + token}, secret: token}
}

func withContext(t *testing.T, dir string) login {
	l := withToken(t, dir)
	writeFile(t, filepath.Join(dir, "nats", "context", "work.json"), fmt.Appendf(nil, `{"token": %q}`, l.secret))
	l.env = []string{"XDG_CONFIG_HOME=" + dir, "PUSHGRID_NATS_CONTEXT=work"}
	return l
}

// withDomainAndPrefix has a user who cannot hear the default inbox.
func withDomainAndPrefix(*testing.T, string) login {
	password := rand.Text()
	return login{
		server: fmt.Sprintf(`jetstream {domain: hub}
			authorization {users: [{user: u, password: %q, permissions: {subscribe: {deny: "_INBOX.>"}}}]}`, password),
		env:    []string{"PUSHGRID_USER=u", "PUSHGRID_PASSWORD=" + password, "PUSHGRID_JS_DOMAIN=hub", "PUSHGRID_INBOX_PREFIX=replies.u"},
		secret: password,
	}
}

type keyPair struct {
	nkeys.KeyPair
	public string
	seed   []byte
}

func newKeyPair(t *testing.T, kind nkeys.PrefixByte) keyPair {
	pair, err := nkeys.CreatePair(kind)
	require.NoError(t, err)
	public, err := pair.PublicKey()
	require.NoError(t, err)
	seed, err := pair.Seed()
	require.NoError(t, err)
	return keyPair{pair, public, seed}
}

func withNKey(t *testing.T, dir string) login {
	user := newKeyPair(t, nkeys.PrefixByteUser)
	return login{
		server: fmt.Sprintf("authorization {users: [{nkey: %s}]}", user.public),
		env:    []string{"PUSHGRID_NKEY=" + writeFile(t, filepath.Join(dir, "user.nk"), user.seed)},
		secret: string(user.seed),
	}
}

func withCreds(t *testing.T, dir string) login {
	root, user := newKeyPair(t, nkeys.PrefixByteOperator), newKeyPair(t, nkeys.PrefixByteUser)
	system, account := newKeyPair(t, nkeys.PrefixByteAccount), newKeyPair(t, nkeys.PrefixByteAccount)
	sign := func(claims jwt.Claims, by keyPair) string {
		token, err := claims.Encode(by)
		require.NoError(t, err)
		return token
	}
	grid := jwt.NewAccountClaims(account.public)
	grid.Limits.DiskStorage, grid.Limits.MemoryStorage = jwt.NoLimit, jwt.NoLimit
	creds, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(user.public), account), user.seed)
	require.NoError(t, err)
	return login{
		server: fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {%s: %q, %s: %q}",
			sign(jwt.NewOperatorClaims(root.public), root), system.public,
			system.public, sign(jwt.NewAccountClaims(system.public), root), account.public, sign(grid, root)),
		env:    []string{"PUSHGRID_CREDS=" + writeFile(t, filepath.Join(dir, "user.creds"), creds)},
		secret: string(user.seed),
	}
}

// withCertificate has one self-signed certificate serve as authority, server and client.
func withCertificate(t *testing.T, dir string) login {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	certFile := writeFile(t, filepath.Join(dir, "cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}))
	keyFile := writeFile(t, filepath.Join(dir, "key.pem"), keyPEM)
	return login{
		server: fmt.Sprintf("tls {cert_file: %[1]q, ca_file: %[1]q, key_file: %[2]q, verify: true, timeout: 30}", certFile, keyFile),
		env:    []string{"PUSHGRID_TLS_CA=" + certFile, "PUSHGRID_TLS_CERT=" + certFile, "PUSHGRID_TLS_KEY=" + keyFile},
		secret: strings.Split(string(keyPEM), "\n")[1],
	}
}
