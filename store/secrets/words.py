"""The words that label a secret, and the words around them that show that no secret follows.

Each list is in lower case. A space inside an entry also stands for a hyphen, an underscore or nothing.
"""

import re


def _entries(text: str) -> frozenset[str]:
    """Return the entries of a list in which commas and line breaks separate them."""
    entries = text.replace("\n", ",").split(",")
    return frozenset(entry.strip() for entry in entries if entry.strip())


def any_of(entries: frozenset[str]) -> str:
    """Return a pattern for the entries, longest first, that both Python and DuckDB can run."""
    patterns = []
    for entry in sorted(entries, key=lambda entry: (-len(entry), entry)):
        # "api key" also matches "api_key", "api-key" and "apikey".
        patterns.append("[ _-]?".join(re.escape(word) for word in entry.split()))
    return "|".join(patterns)


# These mean a password and little else, even at the end of a longer word: "Adminpasswort", "PGPASSWORD".
PASSWORDS = _entries("""
    password, pass word, passwd, passwrd, pasword, passw, pswd, pssword, p@ssword, pass phrase, pass code, passkey
    passwort, passwörter, kennwort, kennwörter, zugangsdaten, anmeldedaten, geheimzahl, zugangscode, türcode
    netzwerkschlüssel, wlan schlüssel, sicherheitsschlüssel, lizenzschlüssel, api schlüssel
    mot de passe, mots de passe, phrase de passe, code d'accès, code secret, digicode, clé wifi, clé wpa, clé api
    contraseña, contrasena, contrasenya, clave wifi, clave de acceso, credenciales, palavra passe, credenciais
    wachtwoord, wachtwoorden, paswoord, toegangscode, inloggegevens, parola d'ordine, parola chiave, credenziali
    lösenord, losenord, passord, adgangskode, kodeord, salasana, hasło, haslo, jelszó, jelszo, şifre, lozinka
    kata sandi, mật khẩu, mat khau, slaptažodis, пароль, пароли, пароля, парола, лозинка, κωδικός, סיסמה, סיסמא
    كلمة المرور, كلمة السر, رمز عبور, पासवर्ड, รหัสผ่าน
    密码, 密碼, 口令, 密钥, 密鑰, 金鑰, 秘钥, 令牌, パスワード, パスフレーズ, パスコード, 暗証番号, 暗号化キー
    合言葉, 비밀번호, 패스워드, 비번
    api key, private key, priv key, secret key, shared key, access key, auth key, encryption key, master key
    license key, licence key, product key, recovery key, security key, network key, wi fi key, wlan key, wpa key
    wpa2 key, wep key, stream key, app key, setup key, registration key, reg key, key string, shared secret
    client secret, api secret, enable secret, radius secret, api token, access token, auth token, refresh token
    bot token, community string, snmp community, credential, seed phrase, recovery phrase, wi fi pass, admin pass
    root pass, db pass, user pass, login details, login info, ro string, rw string, snmp string
""")

# The same, but only as a word of their own.
SHORT_PASSWORDS = _entries("""
    pw, pwd, p/w, p.w., psw, pword, psk, ppsk, mdp, senha, heslo, geslo, parola, sifre, creds, pin code
    door code, gate code, alarm code, access code, unlock code, lock code, entry code, setup code, pairing code
    security code, recovery code, backup code, keypad code, safe code, garage code, admin code, code pin
""")

# These have other meanings too: "Key West", "Token Ring", "community hall".
AMBIGUOUS = _entries("""
    key, token, secret, pass, pin, puk, otp, totp, 2fa, code, community, seed, authorization, cookie, combo
    combination, mnemonic, schlüssel, schluessel, geheimnis, kw, clé, clef, cle, jeton, clave, secreto, código, codigo
    chave, segredo, sleutel, ww, chiave, segreto, codice, ключ, токен, секрет, пин, код, トークン, キー, 암호
    wpa2, wpa3, wep
""")

# These label a secret only if what follows looks like one: "keypad 5521", but not "Keypad: front door".
HINTS = _entries("wpa, keypad, unlock, padlock, lockbox, bitlocker, api, auth, priv, licence, license, voucher, salt")

# These label a user's name, which may be followed by a password: "login: admin / ...".
ACCOUNTS = _entries("login, logon, user, username, account, admin, root, ubnt, zugang, identifiants, acceso, логин")

# After a label, these make it the name of a subject: "Password reset portal", "PASSWORD_FILE=...".
SUBJECTS = _entries("""
    reset, resets, manager, managers, management, mgr, policy, policies, portal, server, servers, service, services
    vault, safe, store, storage, sync, change, changes, changed, update, updated, rotation, rotated, recovery, expiry
    expiration, expires, expired, expiring, age, length, strength, complexity, history, protection, protected, prompt
    authentication, auth, login, logins, attempt, attempts, failure, failures, failed, error, errors, mismatch, check
    checker, generator, cracking, spray, spraying, guessing, brute, stuffing, theft, dump, dumping, leak, stealer
    disclosure, harvesting, phishing, file, path, dir, url, id, name, type, mode, method, format, size, enabled
    disabled, required, requirements, network, networks, vlan, ssid, wlan, wifi, clients, devices, users, access, app
    tool, database, db, backup, backups, share, page, site, self, help, helpdesk, support, hint, reminder, exchange
    provider, guard, proxy, gateway, reader, pad, ring, lab, test, traffic, rule, rules, only, sharing, audit, usage
    created, deleted, removed, added, revoked, saved, stored, accepted, rejected, entered, sent, used, detected
    settings, setting, form, field, box, list, entry, option, options, config, configuration, screen, dialog, again
    domain, tld, scanner, agent, cache, ändern, vergeben, wijzigen
    zurücksetzen, geändert, vergessen, abgelaufen, tresor, richtlinie, oublié, expiré, modifié, olvidada, vergeten
""")

# As a whole value, or after "is", these say something about a secret and are not one.
STATES = _entries("""
    yes, no, on, off, true, false, none, null, n/a, enabled, disabled, required, optional, set, unset, not, empty
    blank, missing, unknown, invalid, incorrect, wrong, correct, valid, expired, expiring, weak, strong, too, ok
    changed, unchanged, default, latest, stable, failed, passed, needed, about, due, being, in, at, with, stored
    kept, written, printed, managed, used, shared, rotated, the, a, an, same, still, only, under, falsch, abgelaufen
    aes, tkip, psk, personal, enterprise, radius, ldap, local, open
    nicht, im, ungültig, dans, expiré, incorrecta, incorrecto, incorreta, errata, onjuist, verlopen
""")

# Before a label, these show that the text reports on a secret, or means something else: "wrong password", "exit code".
OTHER_SENSES = _entries("""
    invalid, incorrect, wrong, failed, bad, expired, missing, weak, no, without, forgot, forgotten, accepted, empty
    public, pub, host, primary, foreign, sort, registry, exit, error, status, return, response, result, reason, http
    country, area, zip, post, postal, region, site, store, asset, product, model, color, colour, source, vs, qr, icmp
    event, fault, cost, dress, first, second, final, preclear, mountain, low, high, band, gpio, unraid, multi
""")

# These tie a label to what it is for: "key for the shed".
PREPOSITIONS = _entries(
    "for, of, to, on, at, für, fuer, vom, von, zum, pour, du, de, del, para, do, da, voor, van, per, di"
)

# After these comes the name of a user, a host or a network, however odd it looks.
BEFORE_A_NAME = PREPOSITIONS | _entries("from, by, in, via, user, account, host, client, device, network, ssid")

# These stand between a label and its value in a sentence.
VERBS = _entries("""
    is, was, are, it's, to, now, ist, lautet, war, auf, est, c'est, es, era, é, è, är, er, jest, это, теперь
""")
