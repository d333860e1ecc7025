// Written by tools/coefficients. A vector's components sum to the constant.

const vec2 PI_32 = vec2(3.1415927, -8.742278e-08);
const vec2 LN2_32 = vec2(0.6931472, -1.9046542e-09);
const vec2 LOG2_E_32 = vec2(1.442695, 1.925963e-08);
const vec2 LOG10_E_32 = vec2(0.4342945, -1.010305e-08);
const vec2 THIRD_32 = vec2(0.33333334, -9.934108e-09);
const vec2 LN2_PARTS_32 = vec2(0.69314575, 1.4286068e-06);
const vec4 HALF_PI_PARTS_32 = vec4(1.5708008, -4.4703484e-06, 1.5890691e-08, 2.563344e-12);
const float ERF_LIMIT_32 = 4;
// 1 / (2 pi), starting with the word before the point.
const uint TURNS_PER_RADIAN_32[] = {
    0x00000000u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u, 0x7f9458eau};
// ln 2 / 2, ending with the word after the point.
const uint HALF_LN2_WORDS_32[] = {
    0xe4f1d9ccu, 0xe8e7bcd5u, 0x58b90bfbu};

// exp(x) - 1 = x + x^2 P(x), for x from -0.347 to 0.347.
float exp_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, 0.0013862171, 0.008366697), 0.04166753), 0.16666542), 0.49999997);
}

// atanh(x) = x + x^3 P(x^2), for x from 0 to 0.172.
float atanh_series(const float t) {
  return fma(t, fma(t, 0.14929633, 0.19989067), 0.33333385);
}

// atanh(x) = x + x^3 / 3 + x^5 P(x^2), for x from 0 to 0.172.
float fine_atanh_series(const float t) {
  return fma(t, fma(t, 0.11713191, 0.142734), 0.20000078);
}

// sin(x) = x + x^3 P(x^2), for x from 0 to 0.787.
float sin_series(const float t) {
  return fma(t, fma(t, -0.00019518018, 0.008332188), -0.16666655);
}

// cos(x) = 1 + x^2 P(x^2), for x from 0 to 0.787.
float cos_series(const float t) {
  return fma(t, fma(t, fma(t, 2.443231e-05, -0.001388731), 0.041666646), -0.5);
}

// asin(x) = x + x^3 P(x^2), for x from 0 to 0.5.
float asin_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, 0.041817795, 0.024395505), 0.04542394), 0.07495695), 0.16666742);
}

// atan(x) = x + x^3 P(x^2), for x from 0 to 1.
float atan_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 0.0029126592, -0.01634168), 0.04318094), -0.07550839),
    0.106661044), -0.14211328), 0.19993848), -0.33333158);
}

// sinh(x) = x + x^3 P(x^2), for x from 0 to 1.
float sinh_series(const float t) {
  return fma(t, fma(t, fma(t, 2.788461e-06, 0.00019841909), 0.008333314), 0.16666667);
}

// tanh(x) = x + x^3 P(x^2), for x from 0 to 0.625.
float tanh_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, -0.0057249353, 0.02065912), -0.05374677), 0.13331543), -0.33333287);
}

// erf(x) = x + x P(x^2), for x from 0 to 1.
float erf_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 7.91386e-05, -0.0008029054), 0.005190576), -0.026855066),
    0.112836175), -0.3761263), 0.12837917);
}

// erf(x) = 1 - exp(-x^2) P(x - 1), for x from 1 to 4.
float erfc_series(const float t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -0.000384623, 0.0032633867), -0.013101869), 0.035585918),
    -0.07862871), 0.15428622), -0.27320766), 0.42758355);
}

#ifdef FLOAT64
const dvec2 PI_64 = dvec2(3.141592653589793lf, 1.2246467991473532e-16lf);
const dvec2 LN2_64 = dvec2(0.6931471805599453lf, 2.3190468138462996e-17lf);
const dvec2 LOG2_E_64 = dvec2(1.4426950408889634lf, 2.0355273740931033e-17lf);
const dvec2 LOG10_E_64 = dvec2(0.4342944819032518lf, 1.098319650216765e-17lf);
const dvec2 THIRD_64 = dvec2(0.3333333333333333lf, 1.850371707708594e-17lf);
const dvec2 LN2_PARTS_64 = dvec2(0.6931471805601177lf, -1.7239444525614835e-13lf);
const dvec4 HALF_PI_PARTS_64 = dvec4(1.570796325802803lf, 9.92093629470503e-10lf, -4.9789962508669555e-17lf,
    3.5215598651832e-27lf);
const double ERF_LIMIT_64 = 6;
// 1 / (2 pi), starting with the word before the point.
const uint TURNS_PER_RADIAN_64[] = {
    0x00000000u, 0x28be60dbu, 0x9391054au, 0x7f09d5f4u, 0x7d4d3770u, 0x36d8a566u, 0x4f10e410u, 0x7f9458eau,
    0xf7aef158u, 0x6dc91b8eu, 0x909374b8u, 0x01924bbau, 0x82746487u, 0x3f877ac7u, 0x2c4a69cfu, 0xba208d7du,
    0x4baed121u, 0x3a671c09u, 0xad17df90u, 0x4e64758eu, 0x60d4ce7du, 0x272117e2u, 0xef7e4a0eu, 0xc7fe25ffu,
    0xf7816603u, 0xfbcbc462u, 0xd6829b47u, 0xdb4d9fb3u, 0xc9f2c26du, 0xd3d18fd9u, 0xa797fa8bu, 0x5d49eeb1u,
    0xfaf97c5eu, 0xcf41ce7du, 0xe294a4bau, 0x9afed7ecu, 0x47e35742u, 0x1580cc11u};
// ln 2 / 2, ending with the word after the point.
const uint HALF_LN2_WORDS_64[] = {
    0x394c5b16u, 0xa079a193u, 0x01f97b57u, 0xe4f1d9ccu, 0xe8e7bcd5u, 0x58b90bfbu};

// exp(x) - 1 = x + x^2 P(x), for x from -0.347 to 0.347.
double exp_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 2.505730075384317e-08lf,
    2.7626380878372624e-07lf), 2.7557396378872685e-06lf), 2.48015043429239e-05lf), 0.00019841269731684806lf),
    0.0013888888932433977lf), 0.008333333333383526lf), 0.04166666666657355lf), 0.166666666666666lf),
    0.5000000000000006lf);
}

// atanh(x) = x + x^3 P(x^2), for x from 0 to 0.172.
double atanh_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 0.0739551963316825lf, 0.07657320573283892lf),
    0.09091768434016817lf), 0.11111099598922922lf), 0.14285714367596675lf), 0.1999999999972659lf),
    0.33333333333333637lf);
}

// atanh(x) = x + x^3 / 3 + x^5 P(x^2), for x from 0 to 0.172.
double fine_atanh_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 0.06599425553006265lf, 0.06628295485258523lf),
    0.07693382496549707lf), 0.09090892124585497lf), 0.11111111260340698lf), 0.14285714285049395lf),
    0.20000000000001125lf);
}

// sin(x) = x + x^3 P(x^2), for x from 0 to 0.787.
double sin_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, 1.5896497383222042e-10lf, -2.505075404609246e-08lf),
    2.755731367436383e-06lf), -0.00019841269829788173lf), 0.008333333333322441lf), -0.16666666666666632lf);
}

// cos(x) = 1 + x^2 P(x^2), for x from 0 to 0.787.
double cos_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -1.1358610881292413e-11lf, 2.087570323444799e-09lf),
    -2.755731420514367e-07lf), 2.480158728897543e-05lf), -0.0013888888888873322lf), 0.041666666666666595lf),
    -0.5lf);
}

// asin(x) = x + x^3 P(x^2), for x from 0 to 0.5.
double asin_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 0.03150503028030768lf,
    -0.015609495427435942lf), 0.0191220093935393lf), 0.006682300429805552lf), 0.012132009808671816lf),
    0.013891162531009324lf), 0.017359074541619397lf), 0.022371802158109463lf), 0.030381957183151148lf),
    0.04464285687909131lf), 0.07500000000270263lf), 0.16666666666665722lf);
}

// atan(x) = x + x^3 P(x^2), for x from 0 to 1.
double atan_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    fma(t, fma(t, fma(t, -2.0269361021438037e-05lf, 0.0002231870102991205lf), -0.0011650878567237863lf),
    0.00385955608618489lf), -0.009192829862514582lf), 0.016991475632085536lf), -0.025842803731906495lf),
    0.0340821227764644lf), -0.04093611535026537lf), 0.04674455685715621lf), -0.05239433875292319lf),
    0.05877368153072473lf), -0.0666587390336755lf), 0.0769221514227972lf), -0.09090901489269337lf),
    0.11111110698139026lf), -0.14285714272237965lf), 0.19999999999776988lf), -0.33333333333332055lf);
}

// sinh(x) = x + x^3 P(x^2), for x from 0 to 1.
double sinh_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, 7.766571943847696e-13lf, 1.6056978081234207e-10lf),
    2.5052127142752156e-08lf), 2.7557319128638434e-06lf), 0.00019841269841536162lf), 0.008333333333332965lf),
    0.16666666666666669lf);
}

// tanh(x) = x + x^3 P(x^2), for x from 0 to 0.625.
double tanh_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -1.613507871769971e-05lf,
    7.728171767795634e-05lf), -0.00022869485144498092lf), 0.0005863869547894812lf), -0.0014549825193910855lf),
    0.0035919942909872207lf), -0.008863221716666763lf), 0.021869487638423116lf), -0.05396825393444428lf),
    0.13333333333270303lf), -0.3333333333333293lf);
}

// erf(x) = x + x P(x^2), for x from 0 to 1.
double erf_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, -7.777212598956451e-10lf,
    1.3709517742522232e-08lf), -1.620590035002091e-07lf), 1.644706472808886e-06lf), -1.4924705483724844e-05lf),
    0.00012055293120684955lf), -0.000854832590914877lf), 0.005223977605540274lf), -0.026866170643008853lf),
    0.11283791670943155lf), -0.3761263890318347lf), 0.12837916709551256lf);
}

// erf(x) = 1 - exp(-x^2) P(x - 1), for x from 1 to 6.
double erfc_series(const double t) {
  return fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t, fma(t,
    fma(t, fma(t, fma(t, fma(t, fma(t, 1.1513815067489938e-12lf, -3.8680673480994724e-11lf),
    6.116201558042866e-10lf), -6.0953656931056614e-09lf), 4.3391931221557366e-08lf), -2.3807889059795152e-07lf),
    1.0658914089497041e-06lf), -4.087735448862595e-06lf), 1.4009965993247824e-05lf), -4.43961217775023e-05lf),
    0.00013307097366463787lf), -0.0003815907410455101lf), 0.001050098835446306lf), -0.002769005119234322lf),
    0.006970127273521111lf), -0.016661866437046764lf), 0.03757229591065894lf), -0.0792269689205051lf),
    0.15437156137118696lf), -0.2732120147838896lf), 0.427583576155807lf);
}
#endif
