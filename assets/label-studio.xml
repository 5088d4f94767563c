<View>
  <Header value="Mark each aspect and opinion, link the two, and give the link a polarity." size="5"/>
  <Header value="Select a span, press Alt+R and click the other span. Set the polarity in the Relations panel. Where the text names no aspect, as in 'Too heavy', give the opinion an IMPLICIT label. Submit a text with no opinion as it is." size="6"/>
  <Relations choice="single">
    <Relation value="POS"/>
    <Relation value="NEG"/>
    <Relation value="NEU"/>
  </Relations>
  <Labels name="label" toName="text">
    <Label value="ASPECT" background="#0072b2" hotkey="a"/>
    <Label value="OPINION" background="#e69f00" hotkey="o"/>
    <Label value="IMPLICIT-POS" background="#009e73"/>
    <Label value="IMPLICIT-NEG" background="#d55e00"/>
    <Label value="IMPLICIT-NEU" background="#999999"/>
  </Labels>
  <Text name="text" value="$text" granularity="word"/>
</View>
