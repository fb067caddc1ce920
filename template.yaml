AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Waypost, a URL shortener with real-time analytics. The stack's name must be lower case, 27 characters at most.

Parameters:
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
  DomainName:
    Type: String
    Default: ""
    AllowedPattern: "[a-z0-9.-]*"
    Description: The host name in short URLs. Empty for CloudFront's own.
  ExtraDomainNames:
    Type: String
    Default: ""
    AllowedPattern: "[a-z0-9.,*-]*"
    Description: More host names for CloudFront to answer, separated by commas. The certificate must cover them.
  CertificateArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:aws:acm:us-east-1:.+)?"
    Description: A certificate in us-east-1 for DomainName.
  HostedZoneId:
    Type: String
    Default: ""
    Description: The Route 53 zone in which to point DomainName at CloudFront. Empty to leave DNS alone.
  WebAclArn:
    Type: String
    Default: ""
    Description: A WAF web ACL for CloudFront, such as the one that infra/global.yaml makes.
  OwnProxyUrl:
    Type: String
    Default: ""
    AllowedPattern: "(https?://[^/]+)?"
    Description: To do without CloudFront, the public URL of your own proxy, which must send X-Origin-Secret.
  EdgeCacheSeconds:
    Type: Number
    Default: 0
    MinValue: 0
    MaxValue: 10
    Description: How long CloudFront may keep a redirect. Above 0, such clicks are counted from its best-effort logs.
  OriginSecretInUse:
    Type: String
    Default: A
    AllowedValues: [A, B]
    Description: Which origin secret CloudFront sends. The functions accept both.
  OriginSecretAVersion:
    Type: Number
    Default: 1
    Description: Raise it, while B is in use, to replace secret A.
  OriginSecretBVersion:
    Type: Number
    Default: 1
    Description: Raise it, while A is in use, to replace secret B.
  AnonymousCreation:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: Whether anyone may create plain links, at 5 a minute for each address.
  CheckLinks:
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]
    Description: Whether to look for destinations that have stopped answering, once a day.
  CorsOrigins:
    Type: String
    Default: ""
    AllowedPattern: "(https?://[a-z0-9.-]+(:[0-9]{1,5})?(,https?://[a-z0-9.-]+(:[0-9]{1,5})?)*)?"
    Description: Origins whose pages may call the API with a key, separated by commas.
  LinkRetentionDays:
    Type: Number
    Default: 730
    MinValue: 1
    MaxValue: 36500
    Description: How long expired and deleted links are kept.
  ClickRetentionDays:
    Type: Number
    Default: 730
    MinValue: 1
    MaxValue: 36500
    Description: How long raw clicks are kept.
  QuestionLimit:
    Type: Number
    Default: 100000000
    MinValue: 1
    Description: The most clicks that one question may go through.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 7, 14, 30, 60, 90, 180, 365]
  WebRiskKey:
    Type: String
    Default: ""
    NoEcho: true
    AllowedPattern: "(none|[A-Za-z0-9_-]{20,})?"
    # `sam deploy --guided` takes no empty answer for a hidden parameter.
    Description: A Google Web Risk API key, to check destinations. Empty or "none" for no check.
  OidcIssuer:
    Type: String
    Default: ""
    AllowedPattern: "(https://[^/?# ]+[^?# ]*)?"
    Description: An OpenID Connect provider, for single sign-on. Empty for none.
  OidcClientId:
    Type: String
    Default: ""
    Description: The id that the provider gave Waypost.
  OidcClientSecret:
    Type: String
    Default: ""
    NoEcho: true
    Description: Its secret. Empty or "none" for none.
  StreamShards:
    Type: Number
    Default: 1
    MinValue: 0
    Description: Shards in each stream, at 1,000 clicks a second each. 0 for on-demand capacity.
  Athena:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Whether to make the Glue table and Athena workgroup for the archive.
  AlarmEmail:
    Type: String
    Default: ""
    Description: An address to subscribe to the alarms' topic.
  MonthlyBudget:
    Type: Number
    Default: 0
    MinValue: 0
    Description: Warn when the whole account is set to spend more US dollars than this in a month. 0 for no budget.

Rules:
  DomainNeedsCertificate:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref CertificateArn, ""]]
        AssertDescription: DomainName needs CertificateArn.
  IssuerNeedsClientId:
    RuleCondition: !Not [!Equals [!Ref OidcIssuer, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref OidcClientId, ""]]
        AssertDescription: OidcIssuer needs OidcClientId.
  ExtraDomainsNeedDomain:
    RuleCondition: !Not [!Equals [!Ref ExtraDomainNames, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref DomainName, ""]]
        AssertDescription: ExtraDomainNames needs DomainName.

Conditions:
  HasCloudFront: !Equals [!Ref OwnProxyUrl, ""]
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]
  HasAthena: !Equals [!Ref Athena, "true"]
  DeclinesWebRisk: !Equals [!Ref WebRiskKey, none]
  DeclinesOidcSecret: !Equals [!Ref OidcClientSecret, none]
  HasBudget: !Not [!Equals [!Ref MonthlyBudget, 0]]
  EdgeCaches: !Not [!Equals [!Ref EdgeCacheSeconds, 0]]
  OnDemand: !Equals [!Ref StreamShards, 0]
  SendsSecretA: !Equals [!Ref OriginSecretInUse, A]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: 512
    Timeout: 29
    LoggingConfig:
      LogGroup: !Ref Logs
      LogFormat: JSON
      # Lambda's own three lines for each invocation would cost about as much as the invocation.
      SystemLogLevel: WARN
    Environment:
      Variables:
        # Empty on AWS. `sam local` can only override a variable that is declared.
        AWS_ENDPOINT_URL: ""
        WAYPOST_STACK: !Ref AWS::StackName
        WAYPOST_BUCKET: !Ref Archive
        # When empty, it is the distribution's own name, which each request carries.
        WAYPOST_BASE_URL: !If [HasCloudFront, !If [HasDomain, !Sub "https://${DomainName}", ""], !Ref OwnProxyUrl]
        WAYPOST_ANONYMOUS: !Ref AnonymousCreation
        WAYPOST_CORS_ORIGINS: !Ref CorsOrigins
        WAYPOST_LINK_RETENTION_DAYS: !Ref LinkRetentionDays
        WAYPOST_CLICK_RETENTION_DAYS: !Ref ClickRetentionDays
        WAYPOST_QUESTION_LIMIT: !Ref QuestionLimit
        WAYPOST_ORIGIN_SECRET_A: !Sub "{{resolve:secretsmanager:${OriginSecretA}}}"
        WAYPOST_ORIGIN_SECRET_B: !Sub "{{resolve:secretsmanager:${OriginSecretB}}}"

Resources:
  # ---- Data ----

  LinksTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${AWS::StackName}-links
      BillingMode: PAY_PER_REQUEST
      DeletionProtectionEnabled: true
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: listTeam, AttributeType: S }
        - { AttributeName: listExternal, AttributeType: S }
        - { AttributeName: listOrder, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
      GlobalSecondaryIndexes:
        - IndexName: by-team
          KeySchema:
            - { AttributeName: listTeam, KeyType: HASH }
            - { AttributeName: listOrder, KeyType: RANGE }
          Projection: { ProjectionType: ALL }
        - IndexName: by-external-id
          KeySchema:
            - { AttributeName: listExternal, KeyType: HASH }
            - { AttributeName: listOrder, KeyType: RANGE }
          Projection: { ProjectionType: ALL }

  ControlTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${AWS::StackName}-control
      BillingMode: PAY_PER_REQUEST
      DeletionProtectionEnabled: true
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      TimeToLiveSpecification: { AttributeName: ttl, Enabled: true }

  StatsTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${AWS::StackName}-stats
      BillingMode: PAY_PER_REQUEST
      DeletionProtectionEnabled: true
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }

  TimersTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${AWS::StackName}-timers
      BillingMode: PAY_PER_REQUEST
      DeletionProtectionEnabled: true
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
      TimeToLiveSpecification: { AttributeName: ttl, Enabled: true }
      StreamSpecification: { StreamViewType: KEYS_ONLY }

  ScratchTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Metadata:
      checkov:
        skip:
          - { id: CKV_AWS_28, comment: Counters and records that last a day are not worth restoring. }
    Properties:
      TableName: !Sub ${AWS::StackName}-scratch
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
      TimeToLiveSpecification: { AttributeName: ttl, Enabled: true }

  Archive:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Metadata:
      checkov:
        skip:
          - { id: CKV_AWS_18, comment: Access logs would outnumber the files. Use CloudTrail data events to audit. }
    Properties:
      BucketName: !Sub ${AWS::StackName}-archive-${AWS::AccountId}-${AWS::Region}
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 }
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      VersioningConfiguration: { Status: Enabled }
      LifecycleConfiguration:
        Rules:
          # The compact function applies ClickRetentionDays. This leaves a week to undo any deletion.
          - Id: deleted-files
            Status: Enabled
            NoncurrentVersionExpiration: { NoncurrentDays: 7 }
            ExpiredObjectDeleteMarker: true
            AbortIncompleteMultipartUpload: { DaysAfterInitiation: 1 }
          # These are derived from the archive and the tables, so an old version is of no use.
          - { Id: inbox, Status: Enabled, Prefix: inbox/, NoncurrentVersionExpiration: { NoncurrentDays: 1 } }
          - { Id: columns, Status: Enabled, Prefix: columns/, NoncurrentVersionExpiration: { NoncurrentDays: 1 } }
          - { Id: catalog, Status: Enabled, Prefix: catalog/, NoncurrentVersionExpiration: { NoncurrentDays: 1 } }
          - { Id: query-results, Status: Enabled, Prefix: athena-results/, ExpirationInDays: 7 }

  ArchivePolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Archive
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Archive.Arn, !Sub "${Archive.Arn}/*"]
            Condition: { Bool: { aws:SecureTransport: false } }

  # The streams have no fixed names. Counts are watermarked by stream name, so a new stream must get a new one.
  ClickStream:
    Type: AWS::Kinesis::Stream
    DeletionPolicy: Delete
    UpdateReplacePolicy: Retain
    Properties:
      RetentionPeriodHours: 168
      StreamModeDetails: { StreamMode: !If [OnDemand, ON_DEMAND, PROVISIONED] }
      ShardCount: !If [OnDemand, !Ref AWS::NoValue, !Ref StreamShards]
      StreamEncryption: { EncryptionType: KMS, KeyId: alias/aws/kinesis }

  EdgeLogStream:
    Type: AWS::Kinesis::Stream
    Condition: EdgeCaches
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      # The shortest allowed, because CloudFront's log lines hold visitors' addresses.
      RetentionPeriodHours: 24
      StreamModeDetails: { StreamMode: !If [OnDemand, ON_DEMAND, PROVISIONED] }
      ShardCount: !If [OnDemand, !Ref AWS::NoValue, !Ref StreamShards]
      StreamEncryption: { EncryptionType: KMS, KeyId: alias/aws/kinesis }

  # First-in-first-out for its deduplication, not its order: a click that is sent twice is delivered once.
  SpillQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Retain
    Metadata:
      checkov:
        skip:
          - { id: CKV_AWS_27, comment: "Encrypted with SQS's own key, which the check does not recognise." }
    Properties:
      QueueName: !Sub ${AWS::StackName}-spill.fifo
      FifoQueue: true
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600
      # Both give a put that timed out, and yet landed, time to reach the archive, where the replay looks for it.
      DelaySeconds: 900
      VisibilityTimeout: 900

  Logs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}
      RetentionInDays: !Ref LogRetentionDays

  # ---- The way in ----

  OriginSecretA:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      Name: !Sub ${AWS::StackName}-origin-a-v${OriginSecretAVersion}
      GenerateSecretString: { PasswordLength: 48, ExcludePunctuation: true }

  OriginSecretB:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      Name: !Sub ${AWS::StackName}-origin-b-v${OriginSecretBVersion}
      GenerateSecretString: { PasswordLength: 48, ExcludePunctuation: true }

  Api:
    Type: AWS::Serverless::HttpApi
    Metadata:
      checkov:
        skip:
          - { id: CKV_AWS_95, comment: The functions log requests without addresses or personal codes. }

  Edge:
    Type: AWS::CloudFormation::Stack
    Condition: HasCloudFront
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      TemplateURL: infra/edge.yaml
      Parameters:
        Name: !Sub ${AWS::StackName}-${AWS::Region}
        OriginDomain: !Sub ${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
        OriginSecretArn: !If [SendsSecretA, !Ref OriginSecretA, !Ref OriginSecretB]
        DomainName: !Ref DomainName
        ExtraDomainNames: !Ref ExtraDomainNames
        CertificateArn: !Ref CertificateArn
        HostedZoneId: !Ref HostedZoneId
        WebAclArn: !Ref WebAclArn
        EdgeCacheSeconds: !Ref EdgeCacheSeconds
        LogStreamArn: !If [EdgeCaches, !GetAtt EdgeLogStream.Arn, ""]

  Monitoring:
    Type: AWS::CloudFormation::Stack
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      TemplateURL: infra/monitoring.yaml
      Parameters:
        Stack: !Ref AWS::StackName
        ApiId: !Ref Api
        ClickStream: !Ref ClickStream
        AlarmEmail: !Ref AlarmEmail

  Budget:
    Type: AWS::CloudFormation::Stack
    Condition: HasBudget
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      TemplateURL: infra/budget.yaml
      Parameters:
        MonthlyBudget: !Ref MonthlyBudget
        Topic: !GetAtt Monitoring.Outputs.TopicArn

  Queries:
    Type: AWS::CloudFormation::Stack
    Condition: HasAthena
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      TemplateURL: infra/archive.yaml
      Parameters:
        BucketName: !Ref Archive

  # ---- Permissions that several functions share ----

  Authenticate:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Read keys, accounts and domains, and count a caller's requests.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: [dynamodb:GetItem, dynamodb:Query], Resource: !GetAtt ControlTable.Arn }
          - { Effect: Allow, Action: [dynamodb:PutItem, dynamodb:UpdateItem], Resource: !GetAtt ScratchTable.Arn }

  WriteLinks:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Create and change links, and set their timers.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: [dynamodb:GetItem, dynamodb:PutItem], Resource: !GetAtt LinksTable.Arn }
          - { Effect: Allow, Action: dynamodb:PutItem, Resource: !GetAtt TimersTable.Arn }

  EraseStats:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Erase a link's stats.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:DeleteItem, dynamodb:PutItem, dynamodb:Query]
            Resource: !GetAtt StatsTable.Arn

  FindLinks:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Search a team's catalog, for a tag's links or for a link to reuse.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: dynamodb:Query, Resource: !Sub "${LinksTable.Arn}/index/by-team" }
          - { Effect: Allow, Action: s3:GetObject, Resource: !Sub "${Archive.Arn}/catalog/*" }
          # Without it, S3 says of a team that has no catalog that access is denied.
          - { Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Archive.Arn }

  AnswerQuestions:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Find a team's links and scan its clicks, which can mean reading the archive before it is indexed.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Archive.Arn }
          - { Effect: Allow, Action: s3:GetObject, Resource: !Sub "${Archive.Arn}/*" }
          - { Effect: Allow, Action: dynamodb:BatchGetItem, Resource: [!GetAtt LinksTable.Arn, !GetAtt StatsTable.Arn] }
          - { Effect: Allow, Action: dynamodb:Query, Resource: !Sub "${LinksTable.Arn}/index/*" }

  ReadClicks:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What Lambda needs in order to poll the streams for a consumer.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - kinesis:DescribeStream
              - kinesis:DescribeStreamSummary
              - kinesis:GetRecords
              - kinesis:GetShardIterator
              - kinesis:ListShards
              - kinesis:ListStreams
            Resource:
              - !GetAtt ClickStream.Arn
              - !If [EdgeCaches, !GetAtt EdgeLogStream.Arn, !Ref AWS::NoValue]
          # A log line has only a host and a path, so the consumer looks the link up.
          - !If
            - EdgeCaches
            - { Effect: Allow, Action: dynamodb:GetItem, Resource: [!GetAtt LinksTable.Arn, !GetAtt ControlTable.Arn] }
            - !Ref AWS::NoValue
          - !If [EdgeCaches, { Effect: Allow, Action: dynamodb:Query, Resource: !GetAtt ControlTable.Arn }, !Ref AWS::NoValue]

  # ---- HTTP functions ----

  RedirectFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-redirect } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-redirect
      CodeUri: functions
      Timeout: 10
      Environment:
        Variables:
          WAYPOST_CLICK_STREAM: !Ref ClickStream
          WAYPOST_SPILL_QUEUE: !Ref SpillQueue
          WAYPOST_EDGE_CACHE_SECONDS: !Ref EdgeCacheSeconds
      Policies:
        - Statement:
            - { Effect: Allow, Action: dynamodb:GetItem, Resource: !GetAtt LinksTable.Arn }
            - { Effect: Allow, Action: [dynamodb:GetItem, dynamodb:Query], Resource: !GetAtt ControlTable.Arn }
            # A link with maxClicks counts its visits, and one with a password its wrong guesses.
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:UpdateItem]
              Resource: !GetAtt StatsTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["spent#*"] } }
            - { Effect: Allow, Action: [dynamodb:PutItem, dynamodb:UpdateItem], Resource: !GetAtt ScratchTable.Arn }
            - { Effect: Allow, Action: kinesis:PutRecords, Resource: !GetAtt ClickStream.Arn }
            - { Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt SpillQueue.Arn }
      Events:
        Root: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: / } }
        Visit: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: "/{proxy+}" } }

  CreateFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-create } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-create
      CodeUri: functions
      Environment:
        Variables:
          WAYPOST_WEB_RISK_KEY: !If [DeclinesWebRisk, "", !Ref WebRiskKey]
      Policies:
        - !Ref Authenticate
        - !Ref FindLinks
        - !Ref WriteLinks
        - Statement:
            # A second look by Web Risk, the note of a domain's first link, and a note for the catalog.
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["job#*", "site", "changed"] } }
            - { Effect: Allow, Action: dynamodb:BatchGetItem, Resource: [!GetAtt LinksTable.Arn, !GetAtt StatsTable.Arn] }
            - { Effect: Allow, Action: dynamodb:GetItem, Resource: !GetAtt ScratchTable.Arn }
      Events:
        Create: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: POST, Path: /v1/urls } }
        CreateAtApi: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: POST, Path: /api/urls } }
        Bulk: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: POST, Path: /v1/urls/bulk } }

  ReadFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-read } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-read
      CodeUri: functions
      MemorySize: 1024
      Policies:
        - !Ref Authenticate
        - !Ref AnswerQuestions
        - Statement:
            - { Effect: Allow, Action: dynamodb:GetItem, Resource: !GetAtt LinksTable.Arn }
      Events:
        List: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: /v1/urls } }
        Read: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: "/v1/urls/{code}" } }
        Tags: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: /v1/tags } }
        History: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: "/v1/urls/{code}/history" } }
        Qr: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: "/v1/urls/{code}/qr" } }
        TagQr: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: "/v1/tags/{tag}/qr" } }

  UpdateFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-update } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-update
      CodeUri: functions
      MemorySize: 1024
      Environment:
        Variables:
          WAYPOST_WEB_RISK_KEY: !If [DeclinesWebRisk, "", !Ref WebRiskKey]
      Policies:
        - !Ref Authenticate
        - !Ref FindLinks
        - !Ref WriteLinks
        - Statement:
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["history#*", "audit", "job#*", "changed", "presets", "qr-style"] } }
            - { Effect: Allow, Action: dynamodb:BatchGetItem, Resource: !GetAtt StatsTable.Arn }
            - { Effect: Allow, Action: dynamodb:GetItem, Resource: !GetAtt ScratchTable.Arn }
      Events:
        Edit: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: PATCH, Path: "/v1/urls/{code}" } }
        Bulk: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: PATCH, Path: /v1/urls/bulk } }
        Tag: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: "/v1/tags/{tag}" } }
        Presets: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: /v1/presets } }
        Preset: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: "/v1/presets/{name}" } }
        QrStyle: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: /v1/qr-style } }
        Restore: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: POST, Path: "/v1/urls/{code}/restore" } }

  DeleteFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-delete } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-delete
      CodeUri: functions
      Policies:
        - !Ref Authenticate
        - !Ref WriteLinks
        - !Ref EraseStats
        - Statement:
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["history#*", "audit", "job#*", "changed", "erasure"] } }
            - Effect: Allow
              Action: dynamodb:DeleteItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["history#*"] } }
            - { Effect: Allow, Action: dynamodb:BatchGetItem, Resource: !GetAtt StatsTable.Arn }
            - { Effect: Allow, Action: dynamodb:Query, Resource: !Sub "${LinksTable.Arn}/index/by-external-id" }
      Events:
        Delete: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: DELETE, Path: "/v1/urls/{code}" } }
        Erase: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: POST, Path: /v1/erasures } }
        Bulk: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: POST, Path: /v1/urls/bulk/delete } }

  AliasCheckFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-alias-check } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-alias-check
      CodeUri: functions
      Policies:
        - !Ref Authenticate
        - Statement:
            - { Effect: Allow, Action: dynamodb:GetItem, Resource: !GetAtt LinksTable.Arn }
      Events:
        Check: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: /v1/alias/check } }
        CheckAtApi: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: /api/v1/alias/check } }

  StatsFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-stats } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-stats
      CodeUri: functions
      MemorySize: 1024
      Policies:
        - !Ref Authenticate
        - !Ref AnswerQuestions
        - Statement:
            - { Effect: Allow, Action: dynamodb:GetItem, Resource: !GetAtt LinksTable.Arn }
      Events:
        Totals: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: "/v1/urls/{code}/stats" } }
        Breakdown: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: "/v1/urls/{code}/stats/{part}" } }
        Clicks: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: "/v1/urls/{code}/clicks" } }
        Team: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: /v1/stats } }
        TeamPart: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: "/v1/stats/{part}" } }

  AccountsFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-accounts } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-accounts
      CodeUri: functions
      Environment:
        Variables:
          WAYPOST_OIDC_ISSUER: !Ref OidcIssuer
          WAYPOST_OIDC_CLIENT_ID: !Ref OidcClientId
      Policies:
        - !Ref Authenticate
        - Statement:
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["account", "audit", "email", "job#*", "key", "keys#*", "mail-domain", "policy", "team", "team-name"] } }
            - Effect: Allow
              Action: dynamodb:BatchGetItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["key"] } }
            - { Effect: Allow, Action: dynamodb:ConditionCheckItem, Resource: !GetAtt ControlTable.Arn }
            - Effect: Allow
              Action: dynamodb:DeleteItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["account", "email", "identity", "mail-domain", "presets", "qr-style", "team"] } }
            - { Effect: Allow, Action: dynamodb:BatchGetItem, Resource: !GetAtt ScratchTable.Arn }
            - { Effect: Allow, Action: dynamodb:Query, Resource: !Sub "${LinksTable.Arn}/index/by-team" }
      Events:
        Me: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: /v1/me } }
        MyTeams: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: /v1/me/teams } }
        Users: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: /v1/users } }
        User: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: "/v1/users/{proxy+}" } }
        Teams: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: /v1/teams } }
        Team: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: "/v1/teams/{proxy+}" } }
        Keys: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: /v1/keys } }
        Key: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: "/v1/keys/{id}" } }
        SignIn: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: /v1/sign-in } }
        MailDomain: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: "/v1/sign-in/domains/{domain}" } }
        Audit: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: /v1/audit } }

  ModerationFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-moderation } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-moderation
      CodeUri: functions
      Policies:
        - !Ref Authenticate
        - !Ref WriteLinks
        - Statement:
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["audit", "changed", "history#*", "report", "reserved", "site"] } }
            - Effect: Allow
              Action: dynamodb:DeleteItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["report", "reserved", "site"] } }
            - { Effect: Allow, Action: dynamodb:Query, Resource: !Sub "${LinksTable.Arn}/index/by-team" }
            - { Effect: Allow, Action: dynamodb:BatchGetItem, Resource: !GetAtt StatsTable.Arn }
      Events:
        Reserved: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: /v1/reserved-aliases } }
        Reserve: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: "/v1/reserved-aliases/{alias}" } }
        Blocklist: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: /v1/blocklist } }
        Block: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: "/v1/blocklist/{host}" } }
        Reports: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: /v1/reports } }
        Report: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: "/v1/reports/{id}" } }
        Takedown: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: "/v1/urls/{code}/takedown" } }
        Move: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: PUT, Path: "/v1/urls/{code}/team" } }
        MoveAll: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: POST, Path: /v1/urls/bulk/move } }

  DomainsFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-domains } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-domains
      CodeUri: functions
      Policies:
        - !Ref Authenticate
        - Statement:
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["audit", "scheme", "site"] } }
            - Effect: Allow
              Action: dynamodb:DeleteItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["scheme", "site"] } }
            - { Effect: Allow, Action: dynamodb:ConditionCheckItem, Resource: !GetAtt ControlTable.Arn }
            # Looks for the links of a domain that format 1 stored, before it is removed.
            - { Effect: Allow, Action: dynamodb:Scan, Resource: !GetAtt LinksTable.Arn }
      Events:
        Domains: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: /v1/domains } }
        Domain: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: "/v1/domains/{domain}" } }
        Schemes: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: /v1/schemes } }
        Scheme: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: "/v1/schemes/{scheme}" } }

  TransferFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-transfer } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-transfer
      CodeUri: functions
      MemorySize: 1024
      Environment:
        Variables:
          WAYPOST_WEB_RISK_KEY: !If [DeclinesWebRisk, "", !Ref WebRiskKey]
      Policies:
        - !Ref Authenticate
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:ConditionCheckItem, dynamodb:PutItem, dynamodb:Scan]
              Resource: !GetAtt LinksTable.Arn
            - { Effect: Allow, Action: dynamodb:Query, Resource: !Sub "${LinksTable.Arn}/index/by-team" }
            - { Effect: Allow, Action: dynamodb:PutItem, Resource: !GetAtt TimersTable.Arn }
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["history#*", "audit", "changed", "former-host", "job#*", "site"] } }
            - { Effect: Allow, Action: [dynamodb:BatchGetItem, dynamodb:PutItem], Resource: !GetAtt StatsTable.Arn }
      Events:
        Import: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: POST, Path: /v1/imports } }
        Export: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: /v1/export } }

  MetaFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-meta } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-meta
      CodeUri: functions
      Policies:
        - Statement:
            - { Effect: Allow, Action: dynamodb:GetItem, Resource: !GetAtt ControlTable.Arn }
      Events:
        Health: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: GET, Path: /health } }
        Unknown: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: "/v1/{proxy+}" } }
        UnknownAtApi: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: "/api/{proxy+}" } }

  # It does what the API functions do, so it needs most of their permissions.
  DashboardFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-dashboard } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-dashboard
      CodeUri: functions
      MemorySize: 1024
      Environment:
        Variables:
          WAYPOST_WEB_RISK_KEY: !If [DeclinesWebRisk, "", !Ref WebRiskKey]
          WAYPOST_OIDC_ISSUER: !Ref OidcIssuer
          WAYPOST_OIDC_CLIENT_ID: !Ref OidcClientId
          WAYPOST_OIDC_CLIENT_SECRET: !If [DeclinesOidcSecret, "", !Ref OidcClientSecret]
      Policies:
        - !Ref Authenticate
        - !Ref WriteLinks
        - !Ref EraseStats
        - !Ref AnswerQuestions
        - Statement:
            - Effect: Allow
              Action: [dynamodb:ConditionCheckItem, dynamodb:Scan]
              Resource: !GetAtt LinksTable.Arn
            - { Effect: Allow, Action: [dynamodb:BatchGetItem, dynamodb:ConditionCheckItem, dynamodb:DeleteItem, dynamodb:PutItem], Resource: !GetAtt ControlTable.Arn }
            - { Effect: Allow, Action: dynamodb:BatchGetItem, Resource: !GetAtt ScratchTable.Arn }
      Events:
        Home: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: /dashboard } }
        Page: { Type: HttpApi, Properties: { ApiId: !Ref Api, Method: ANY, Path: "/dashboard/{proxy+}" } }

  # ---- Background functions ----

  AggregateFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-aggregate } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-aggregate
      CodeUri: functions
      Timeout: 120
      Environment:
        Variables:
          WAYPOST_EDGE_LOG_STREAM: !If [EdgeCaches, !GetAtt EdgeLogStream.Arn, ""]
      Policies:
        - !Ref ReadClicks
        - Statement:
            - { Effect: Allow, Action: [dynamodb:BatchGetItem, dynamodb:PutItem], Resource: !GetAtt StatsTable.Arn }
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["recent#*"] } }

  ArchiveFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-archive } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-archive
      CodeUri: functions
      Timeout: 120
      Environment:
        Variables:
          WAYPOST_EDGE_LOG_STREAM: !If [EdgeCaches, !GetAtt EdgeLogStream.Arn, ""]
      Policies:
        - !Ref ReadClicks
        - Statement:
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt ScratchTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["archive-behind"] } }
            - { Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Archive.Arn}/clicks/*" }
            - { Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Archive.Arn}/inbox/*" }
            - { Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Archive.Arn}/unreadable/*" }

  ReplayFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-replay } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-replay
      CodeUri: functions
      Timeout: 120
      Environment:
        Variables:
          WAYPOST_CLICK_STREAM: !Ref ClickStream
      Policies:
        - Statement:
            - { Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Archive.Arn }
            - { Effect: Allow, Action: s3:GetObject, Resource: !Sub "${Archive.Arn}/clicks/*" }
            - Effect: Allow
              Action: dynamodb:GetItem
              Resource: !GetAtt ScratchTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["archive-behind"] } }
            - { Effect: Allow, Action: kinesis:PutRecords, Resource: !GetAtt ClickStream.Arn }
            - { Effect: Allow, Action: s3:PutObject, Resource: !Sub "${Archive.Arn}/unreadable/*" }
            - Effect: Allow
              Action: [sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage]
              Resource: !GetAtt SpillQueue.Arn

  SweepFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-sweep } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-sweep
      CodeUri: functions
      Timeout: 300
      Environment:
        Variables:
          WAYPOST_CHECK_LINKS: !Ref CheckLinks
          WAYPOST_WEB_RISK_KEY: !If [DeclinesWebRisk, "", !Ref WebRiskKey]
      Policies:
        - !Ref FindLinks
        - !Ref WriteLinks
        - !Ref EraseStats
        - Statement:
            - { Effect: Allow, Action: dynamodb:Query, Resource: !GetAtt ControlTable.Arn }
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["audit", "changed", "history#*", "job#*"] } }
            - Effect: Allow
              Action: dynamodb:DeleteItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["history#*", "job#*"] } }
            # The link checker finds the visited links, and limits its requests to each host.
            - { Effect: Allow, Action: dynamodb:BatchGetItem, Resource: !GetAtt LinksTable.Arn }
            - { Effect: Allow, Action: dynamodb:GetItem, Resource: !GetAtt ControlTable.Arn }
            - { Effect: Allow, Action: [dynamodb:PutItem, dynamodb:UpdateItem], Resource: !GetAtt ScratchTable.Arn }
            - { Effect: Allow, Action: s3:GetObject, Resource: !Sub "${Archive.Arn}/*" }
            - Effect: Allow
              Action: [dynamodb:DescribeStream, dynamodb:GetRecords, dynamodb:GetShardIterator, dynamodb:ListStreams]
              Resource: !GetAtt TimersTable.StreamArn
      Events:
        Jobs: { Type: Schedule, Properties: { Schedule: rate(1 minute) } }

  CompactFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: waypost-compact } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-compact
      CodeUri: functions
      MemorySize: 1024
      Timeout: 900
      Policies:
        - Statement:
            - { Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Archive.Arn }
            - { Effect: Allow, Action: [s3:DeleteObject, s3:GetObject, s3:PutObject], Resource: !Sub "${Archive.Arn}/*" }
            - { Effect: Allow, Action: dynamodb:BatchGetItem, Resource: !GetAtt LinksTable.Arn }
            - { Effect: Allow, Action: dynamodb:Query, Resource: !Sub "${LinksTable.Arn}/index/by-team" }
            - { Effect: Allow, Action: dynamodb:Query, Resource: !GetAtt ControlTable.Arn }
            # Erasures reach history, the ledgers and recent clicks.
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["erasure", "history#*"] } }
            - Effect: Allow
              Action: dynamodb:DeleteItem
              Resource: !GetAtt ControlTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["changed", "recent#*"] } }
            - { Effect: Allow, Action: [dynamodb:BatchGetItem, dynamodb:PutItem], Resource: !GetAtt StatsTable.Arn }
            - Effect: Allow
              Action: dynamodb:GetItem
              Resource: !GetAtt ScratchTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["restore"] } }
            - Effect: Allow
              Action: dynamodb:PutItem
              Resource: !GetAtt ScratchTable.Arn
              Condition: { ForAllValues:StringLike: { dynamodb:LeadingKeys: ["upkeep-lease"] } }
      Events:
        Upkeep: { Type: Schedule, Properties: { Schedule: rate(5 minutes) } }

  # Written out, because SAM's own stream and queue events would let each role read every stream and queue.
  # Exact counts need each shard read in order, by one invocation at a time, and retried without limit.
  CountClicks:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref AggregateFunction
      EventSourceArn: !GetAtt ClickStream.Arn
      StartingPosition: TRIM_HORIZON
      ParallelizationFactor: 1
      BatchSize: 5000
      MaximumBatchingWindowInSeconds: 1

  CountEdgeLogs:
    Type: AWS::Lambda::EventSourceMapping
    Condition: EdgeCaches
    Properties:
      FunctionName: !Ref AggregateFunction
      EventSourceArn: !GetAtt EdgeLogStream.Arn
      StartingPosition: TRIM_HORIZON
      ParallelizationFactor: 1
      BatchSize: 5000
      MaximumBatchingWindowInSeconds: 1

  ArchiveClicks:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref ArchiveFunction
      EventSourceArn: !GetAtt ClickStream.Arn
      StartingPosition: TRIM_HORIZON
      ParallelizationFactor: 1
      BatchSize: 10000
      MaximumBatchingWindowInSeconds: 60

  ArchiveEdgeLogs:
    Type: AWS::Lambda::EventSourceMapping
    Condition: EdgeCaches
    Properties:
      FunctionName: !Ref ArchiveFunction
      EventSourceArn: !GetAtt EdgeLogStream.Arn
      StartingPosition: TRIM_HORIZON
      ParallelizationFactor: 1
      BatchSize: 10000
      MaximumBatchingWindowInSeconds: 60

  ReplaySpilled:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref ReplayFunction
      EventSourceArn: !GetAtt SpillQueue.Arn
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      # A backlog must not take the concurrency that redirects need.
      ScalingConfig: { MaximumConcurrency: 20 }

  SweepTimers:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref SweepFunction
      EventSourceArn: !GetAtt TimersTable.StreamArn
      StartingPosition: TRIM_HORIZON
      BatchSize: 25
      BisectBatchOnFunctionError: true
      FilterCriteria:
        Filters: [{ Pattern: '{"eventName": ["REMOVE"]}' }]

Outputs:
  Url:
    Value: !If
      - HasCloudFront
      - !If [HasDomain, !Sub "https://${DomainName}", !Sub "https://${Edge.Outputs.DistributionDomain}"]
      - !Ref OwnProxyUrl
  DistributionDomain:
    Condition: HasCloudFront
    Description: Where to point DNS.
    Value: !GetAtt Edge.Outputs.DistributionDomain
  OriginUrl:
    Description: The HTTP API, which refuses requests without an origin secret.
    Value: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  AlarmTopic:
    Value: !GetAtt Monitoring.Outputs.TopicArn
