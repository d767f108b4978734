"""The part of the Unraid API's schema that a poller can meet, as each version serves it in production."""

import re
from functools import cache

from graphql import GraphQLSchema, build_schema

type Release = tuple[int, ...]


# What every release has.
_BASE = """
scalar BigInt
scalar DateTime
scalar JSON
scalar Port
scalar PrefixedID

type Query {
  info: Info!  vars: Vars!  registration: Registration  flash: Flash!
  array: UnraidArray!  parityHistory: [ParityCheck!]!  shares: [Share!]!
  disks: [Disk!]!  disk(id: PrefixedID!): Disk!
  docker: Docker!  vms: Vms!  notifications: Notifications!
  me: UserAccount!  apiKeys: [ApiKey!]!
}
type Mutation { archiveNotification(id: PrefixedID!): Notification! }

type Info {
  time: DateTime!  versions: InfoVersions!  os: InfoOs!  cpu: InfoCpu!  system: InfoSystem!  baseboard: InfoBaseboard!
}
type InfoVersions { id: PrefixedID! }
type InfoOs { hostname: String  distro: String  release: String  kernel: String  arch: String  uptime: String }
type InfoCpu { manufacturer: String  brand: String  cores: Int  threads: Int }
type InfoSystem { manufacturer: String  model: String  uuid: String }
type InfoBaseboard { manufacturer: String  model: String }

type Vars {
  name: String  version: String  comment: String  timeZone: String  workgroup: String  security: String
  useSsh: Boolean  portssh: Int  useTelnet: Boolean  useSsl: Boolean  port: Int  portssl: Int
  useNtp: Boolean  ntpServer1: String  startArray: Boolean  spindownDelay: String
  shareSmbEnabled: Boolean  shareNfsEnabled: Boolean  shareMoverSchedule: String  shareMoverActive: Boolean
  fsState: String  mdNumDisabled: Int  mdNumInvalid: Int  mdNumMissing: Int  sbSyncErrs: Int
  startMode: String  configValid: Boolean  fsNumMounted: Int  fsNumUnmountable: Int
  mdNumDisks: Int  mdResyncAction: String  mdResync: Int  mdResyncSize: Int  cacheNumDevices: Int
  csrfToken: String  flashGuid: String  regGuid: String
}
type Registration {
  id: PrefixedID!  type: registrationType  state: RegistrationState
  expiration: String  updateExpiration: String  keyFile: KeyFile
}
type KeyFile { contents: String }
type Flash { guid: String! }
enum registrationType { TRIAL BASIC PLUS PRO STARTER UNLEASHED LIFETIME INVALID }
enum RegistrationState { TRIAL BASIC PLUS PRO STARTER UNLEASHED LIFETIME EEXPIRED EGUID ENOKEYFILE ENOFLASH }

type UnraidArray {
  state: ArrayState!  capacity: ArrayCapacity!
  parities: [ArrayDisk!]!  disks: [ArrayDisk!]!  caches: [ArrayDisk!]!  boot: ArrayDisk
}
type ArrayCapacity { kilobytes: Capacity!  disks: Capacity! }
type Capacity { total: String!  used: String!  free: String! }
type ArrayDisk {
  id: PrefixedID!  idx: Int!  name: String  device: String  type: ArrayDiskType!  status: ArrayDiskStatus
  size: BigInt  rotational: Boolean  transport: String  format: String  comment: String  exportable: Boolean
  fsType: String  fsSize: BigInt  fsUsed: BigInt  fsFree: BigInt  warning: Int  critical: Int
  temp: Int  numErrors: BigInt  numReads: BigInt  numWrites: BigInt
}
type ParityCheck {
  status: ParityCheckStatus!  date: DateTime  duration: Int  speed: String  progress: Int  errors: Int
  running: Boolean  paused: Boolean  correcting: Boolean
}
enum ArrayState {
  STARTED STOPPED NEW_ARRAY NO_DATA_DISKS RECON_DISK DISABLE_DISK SWAP_DSBL
  INVALID_EXPANSION NEW_DISK_TOO_SMALL PARITY_NOT_BIGGEST TOO_MANY_MISSING_DISKS
}
enum ArrayDiskType { PARITY DATA CACHE FLASH }
enum ArrayDiskStatus {
  DISK_OK DISK_NEW DISK_INVALID DISK_WRONG DISK_DSBL DISK_DSBL_NEW DISK_NP DISK_NP_DSBL DISK_NP_MISSING
}
enum ParityCheckStatus { NEVER_RUN RUNNING PAUSED COMPLETED CANCELLED FAILED }

type Disk {
  id: PrefixedID!  serialNum: String!  device: String!  name: String!  vendor: String!  type: String!  size: Float!
  firmwareRevision: String!  interfaceType: DiskInterfaceType!  smartStatus: DiskSmartStatus!
  temperature: Float  partitions: [DiskPartition!]!
}
type DiskPartition { name: String!  fsType: DiskFsType!  size: Float! }
enum DiskInterfaceType { SATA SAS PCIE USB UNKNOWN }
enum DiskSmartStatus { OK UNKNOWN }
enum DiskFsType { XFS BTRFS ZFS EXT4 VFAT NTFS }

type Share {
  id: PrefixedID!  name: String  comment: String  include: [String!]  exclude: [String!]
  allocator: String  splitLevel: String  floor: String  cow: String  cache: Boolean
  luksStatus: String  color: String  size: BigInt  used: BigInt  free: BigInt
}

type Docker {
  containers(skipCache: Boolean! = false): [DockerContainer!]!
  networks(skipCache: Boolean! = false): [DockerNetwork!]!
}
type DockerContainer {
  id: PrefixedID!  names: [String!]!  image: String!  imageId: String!  created: Int!
  state: ContainerState!  status: String!  autoStart: Boolean!
  hostConfig: ContainerHostConfig  ports: [ContainerPort!]!  networkSettings: JSON
  command: String!  labels: JSON
}
type ContainerHostConfig { networkMode: String! }
type ContainerPort { ip: String  privatePort: Port  publicPort: Port  type: ContainerPortType! }
type DockerNetwork {
  id: PrefixedID!  name: String!  driver: String!  scope: String!  internal: Boolean!  enableIPv6: Boolean!
  ipam: JSON!  labels: JSON!  options: JSON!
}
enum ContainerState { RUNNING EXITED }
enum ContainerPortType { TCP UDP }

type Vms { domains: [VmDomain!]  domain: [VmDomain!] }
type VmDomain { id: PrefixedID!  name: String  state: VmState! }
enum VmState { RUNNING IDLE PAUSED PMSUSPENDED SHUTDOWN SHUTOFF CRASHED NOSTATE }

type Notifications { overview: NotificationOverview!  list(filter: NotificationFilter!): [Notification!]! }
type NotificationOverview { unread: NotificationCounts!  archive: NotificationCounts! }
type NotificationCounts { total: Int!  info: Int!  warning: Int!  alert: Int! }
type Notification {
  id: PrefixedID!  type: NotificationType!  importance: NotificationImportance!  timestamp: String
  title: String!  subject: String!  description: String!  link: String
}
input NotificationFilter { type: NotificationType!  offset: Int!  limit: Int!  importance: NotificationImportance }
enum NotificationType { UNREAD ARCHIVE }
enum NotificationImportance { INFO WARNING ALERT }

type UserAccount { id: PrefixedID!  name: String!  description: String!  roles: [Role!]!  permissions: [Permission!] }
type ApiKey {
  id: PrefixedID!  name: String!  description: String  createdAt: String!  roles: [Role!]!  permissions: [Permission!]!
}
type Permission { resource: Resource!  actions: [AuthAction!]! }
enum Role { ADMIN CONNECT VIEWER GUEST }
enum Resource { API_KEY ARRAY CONFIG DISK DOCKER FLASH INFO ME NOTIFICATIONS REGISTRATION SHARE VARS VMS }
enum AuthAction { READ_ANY CREATE_ANY UPDATE_ANY DELETE_ANY READ_OWN CREATE_OWN UPDATE_OWN DELETE_OWN }
"""

# What each release added.
_ADDITIONS: dict[Release, str] = {
    (4, 13): """
extend type Query { upsDevices: [UPSDevice!]! }
type UPSDevice { id: ID!  name: String!  model: String!  status: String!  battery: UPSBattery!  power: UPSPower! }
type UPSBattery { chargeLevel: Int!  estimatedRuntime: Int!  health: String! }
type UPSPower { loadPercentage: Int!  inputVoltage: Float!  outputVoltage: Float! }
""",
    (4, 14): """
extend type Query { metrics: Metrics! }
type Metrics { cpu: CpuUtilization  memory: MemoryUtilization }
type CpuUtilization { percentTotal: Float! }
type MemoryUtilization {
  total: BigInt!  used: BigInt!  available: BigInt!  percentTotal: Float!  swapTotal: BigInt!  swapUsed: BigInt!
}
""",
    (4, 15): """
extend type InfoVersions { core: CoreVersions! }
type CoreVersions { unraid: String  api: String }
""",
    (4, 16): """
extend type UnraidArray { parityCheckStatus: ParityCheck! }
extend type ApiKey { key: String! }
""",
    (4, 21): """
extend type ArrayDisk { isSpinning: Boolean }
extend type Disk { isSpinning: Boolean! }
""",
    (4, 30): """
extend type Query {
  assignableDisks: [Disk!]!  internalBootContext: OnboardingInternalBootContext!  installedUnraidPlugins: [String!]!
}
type OnboardingInternalBootContext { arrayStopped: Boolean!  assignableDisks: [Disk!]! }
extend type UnraidArray { bootDevices: [ArrayDisk!]! }
extend enum ArrayDiskType { BOOT }
extend type Vars { tpmGuid: String }

extend type Info { networkInterfaces: [InfoNetworkInterface!]!  primaryNetwork: InfoNetworkInterface }
type InfoNetworkInterface {
  id: PrefixedID!  name: String!  description: String  status: String  protocol: String
  macAddress: String  ipAddress: String  netmask: String  gateway: String  useDhcp: Boolean  ipv6Address: String
}

extend type Metrics { temperature: TemperatureMetrics }
type TemperatureMetrics { sensors: [TemperatureSensor!]! }
type TemperatureSensor { name: String!  current: TemperatureReading! }
type TemperatureReading { value: Float! }

extend enum ContainerState { PAUSED }
extend type DockerContainer {
  isUpdateAvailable: Boolean  isOrphaned: Boolean!  autoStartOrder: Int  autoStartWait: Int
  lanIpPorts: [String!]  templatePath: String  webUiUrl: String
  tailscaleStatus(forceRefresh: Boolean = false): TailscaleStatus
}
type TailscaleStatus { authUrl: String }
extend type Docker { logs(id: PrefixedID!, since: DateTime, tail: Int): DockerContainerLogs! }
type DockerContainerLogs { lines: [DockerContainerLogLine!]! }
type DockerContainerLogLine { message: String! }
""",
}

# The fields that hold secrets, by type. The API counts each read of one.
SECRET_FIELDS = {
    "ApiKey": {"key"},
    "Docker": {"logs"},
    "DockerContainer": {"command", "labels"},
    "DockerNetwork": {"labels", "options"},
    "Flash": {"guid"},
    "Registration": {"id", "keyFile"},
    "TailscaleStatus": {"authUrl"},
    "Vars": {"csrfToken", "flashGuid", "regGuid", "tpmGuid"},
}


def parse_release(version: str) -> Release:
    """Return the numbers of a version such as "4.28.2+d13a1f61".

    A server that says "unknown" acts as the first release that was built into Unraid.
    """
    match = re.match(r"\d+(\.\d+)+", version)
    if match is None:
        return (4, 25, 3)
    return tuple(int(number) for number in match.group().split("."))


@cache
def schema_of(release: Release) -> GraphQLSchema:
    """Return the schema that a release of the API serves."""
    additions = [text for added_in, text in _ADDITIONS.items() if release >= added_in]
    return build_schema(_BASE + "".join(additions))
