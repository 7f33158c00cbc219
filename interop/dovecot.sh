#!/usr/bin/env bash
# Runs Dovecot on loopback, in the foreground, for the checks and the benchmarks.
#
#     dovecot.sh FOLDER PORT [TLS_PORT PEM_FILE]
#
# Any user may log in with the password, or the OAuth token, "secret". Their mail is in
# FOLDER/USER, as Maildir++.
set -euo pipefail

home=$(realpath "$1")
port=$2
tls_port=${3:-0}
tls='ssl = no'
if (($# > 2)); then
    cp "$4" "$home/tls.pem"
    tls=$'ssl_cert = <'"$home"$'/tls.pem\nssl_key = <'"$home/tls.pem"
fi

# Dovecot refuses to open mail as root.
user=$(id --user --name)
if [[ $user == root ]]; then
    user=nobody
    chown --recursive "$user" "$home"
fi
group=$(id --group --name "$user")

cat > "$home/dovecot.conf" <<EOF
base_dir = $home/.run
state_dir = $home/.run
log_path = $home/dovecot.log
default_internal_user = $user
default_internal_group = $group
default_login_user = $user
first_valid_uid = 1
protocols = imap
listen = 127.0.0.1
$tls
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_location = maildir:~
passdb {
  driver = static
  args = password=secret
}
userdb {
  driver = static
  args = uid=$user gid=$group home=$home/%u
}
service anvil {
  chroot =
}
service imap-login {
  chroot =
  inet_listener imap {
    port = $port
  }
  inet_listener imaps {
    port = $tls_port
  }
}
EOF
PATH=$PATH:/usr/sbin exec dovecot -F -c "$home/dovecot.conf"
